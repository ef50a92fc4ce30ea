package dev.cellar.transaction;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellOp;
import dev.cellar.model.PlacedOp;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.RequestId;
import dev.cellar.routing.FanOut;
import dev.cellar.routing.ShardRouter;
import dev.cellar.rpc.Message;
import dev.cellar.shard.intents.Resolve;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import dev.cellar.util.Parallel;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Gatherers;

/**
 * Groups a transaction's operations by shard, across datastores, and sends each group its messages.
 */
record Participants(ShardRouter router, TransactionPlan plan) {
  /** Each reply may be as large as a whole answer, so only so many are asked for at once. */
  private static final int GETS_AT_ONCE = 8;

  /** Operations for one message, in order. */
  record Group(String shard, List<PlacedOp> ops) {}

  private record Token(long datastore, Bytes token) {}

  /**
   * Groups operations by the newest map.
   *
   * @param byToken whether to keep tokens apart, for when a shard has shown the map to be wrong
   */
  List<Group> groups(List<PlacedOp> ops, boolean byToken) {
    Map<Object, Group> groups = new LinkedHashMap<>();
    Catalog catalog = router.directory().catalog();
    for (PlacedOp op : ops) {
      DatastoreDescriptor planned = plan.datastoreOf(op);
      DatastoreDescriptor named = catalog.datastores().get(planned.name());
      Bytes token = op.op().key().token();
      String shard =
          (named != null && named.id() == planned.id() ? named : planned)
              .partitionOf(token)
              .shard();
      groups
          .computeIfAbsent(
              byToken ? new Token(op.datastore(), token) : shard,
              _ -> new Group(shard, new ArrayList<>()))
          .ops
          .add(op);
    }
    return List.copyOf(groups.values());
  }

  /** Sends a message to the shard that owns a group's first cell. */
  <R> R call(Group group, Message<R> message, Deadline deadline) {
    return call(group.ops.getFirst(), message, deadline);
  }

  <R> R call(PlacedOp op, Message<R> message, Deadline deadline) {
    return new FanOut(router, plan.datastoreOf(op), ReadConsistency.STRONG, deadline)
        .token(op.op().key().token(), message);
  }

  /** The groups in waves, each of which may be asked at once. */
  List<List<Group>> waves(List<Group> groups) {
    boolean gets = plan.ops().stream().anyMatch(it -> it.op().kind() == CellOp.Kind.GET);
    int size = gets ? GETS_AT_ONCE : Math.max(1, groups.size());
    return groups.stream().gather(Gatherers.windowFixed(size)).toList();
  }

  /**
   * Tells the shards of some operations of a verdict, and returns once all have acted on it. It
   * gives the positions that they know, by index.
   */
  Map<Integer, Long> resolve(RequestId attempt, long time, List<PlacedOp> ops, Deadline deadline) {
    Map<Integer, Long> positions = new HashMap<>();
    for (List<PlacedOp> open = ops; !open.isEmpty(); ) {
      if (!positions.isEmpty() && deadline.passed()) {
        throw ProblemException.unavailable("some partitions did not answer in time");
      }
      Parallel.map(groups(open, false), group -> resolve(attempt, time, group, deadline))
          .forEach(some -> some.forEach(it -> positions.put(it.index(), it.position())));
      open = open.stream().filter(it -> !positions.containsKey(it.index())).toList();
    }
    return positions;
  }

  private List<Resolve.Resolved> resolve(
      RequestId attempt, long time, Group group, Deadline deadline) {
    List<Resolve.Target> targets =
        group.ops.stream()
            .map(it ->
                new Resolve.Target(
                    it.index(), it.cell(), time != Resolve.ABORTED && it.op().writes()))
            .toList();
    try {
      return call(group, new Resolve(attempt, time, targets), deadline);
    } catch (ProblemException e) {
      if (e.code() != ErrorCode.DATASTORE_NOT_FOUND) {
        throw e;
      }
      // Nothing is left to do in a datastore that has been dropped.
      return group.ops.stream()
          .filter(it -> it.datastore() == group.ops.getFirst().datastore())
          .map(it -> new Resolve.Resolved(it.index(), 0))
          .toList();
    }
  }
}
