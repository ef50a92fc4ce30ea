package dev.cellar.cells;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.error.WriteDoubt;
import dev.cellar.leaderless.coordinator.LeaderlessCells;
import dev.cellar.model.CellOp;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Outcome;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.RequestId;
import dev.cellar.model.ValueCap;
import dev.cellar.routing.Dispatch;
import dev.cellar.routing.Partitioner;
import dev.cellar.routing.ShardReads;
import dev.cellar.routing.ShardRouter;
import dev.cellar.shard.cells.ReadHistory;
import dev.cellar.shard.cells.ReadVersion;
import dev.cellar.shard.cells.Scan;
import dev.cellar.shard.retention.EraseRow;
import dev.cellar.shard.scan.WalkRequest;
import dev.cellar.unique.Claims;
import dev.cellar.unique.UniqueWrites;
import dev.cellar.util.Blocking;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** Gets, writes and scans of cells, by row and column, wherever they are. */
public record CellService(
    ShardRouter router, Partitioner partitioner, LeaderlessCells leaderless, Check check) {

  /** An upper layer's reason to turn a write away. */
  public interface Check {
    Optional<Problem> refusal(DatastoreDescriptor datastore, CellOp op);

    /** The same for an update, whose result only its shard will see. */
    List<ValueCap> caps(DatastoreDescriptor datastore, Bytes column);
  }

  /** {@code forwarded} says that some operation needed another node. */
  public record Answers(List<Outcome> outcomes, boolean forwarded) {}

  /** The same with a request's own R and W, where 0 means that it gave none. */
  public CellService withQuorum(DatastoreDescriptor datastore, int r, int w) {
    if (r == 0 && w == 0) {
      return this;
    }
    if (!datastore.settings().leaderless()) {
      throw new ProblemException(
          ErrorCode.UNSUPPORTED,
          (r != 0 ? "r" : "w") + " is for leaderless datastores, and this one is in leader mode");
    }
    return new CellService(router, partitioner, leaderless.with(r, w), check);
  }

  /** Runs operations whose keys have no tokens yet. There is an outcome for each, in order. */
  public Answers run(
      DatastoreDescriptor datastore,
      List<CellOp> ops,
      boolean atomic,
      ReadConsistency consistency) {
    boolean writes = CellOp.anyWrites(ops);
    if (writes || atomic || datastore.settings().leaderless()) {
      Blocking.expect();
    }
    long admitted = writes ? router.pauseGuard().admit() : 0;
    List<CellOp> passed = new ArrayList<>(ops.size());
    Map<Integer, Outcome> refused = new TreeMap<>();
    for (CellOp op : ops) {
      int index = passed.size() + refused.size();
      Problem problem = check.refusal(datastore, op).orElse(null);
      if (problem == null) {
        passed.add(
            op.kind() == CellOp.Kind.UPDATE
                ? op.withCaps(check.caps(datastore, op.key().column()))
                : op);
      } else if (atomic) {
        return new Answers(
            Collections.nCopies(ops.size(), new Outcome.Aborted(index, problem)), false);
      } else {
        refused.put(index, new Outcome.Failed(problem));
      }
    }
    Answers answers = send(datastore, passed, atomic, consistency, admitted);
    if (refused.isEmpty()) {
      return answers;
    }
    List<Outcome> outcomes = new ArrayList<>(answers.outcomes);
    refused.forEach(outcomes::add);
    return new Answers(outcomes, answers.forwarded);
  }

  private Answers send(
      DatastoreDescriptor datastore,
      List<CellOp> unplaced,
      boolean atomic,
      ReadConsistency consistency,
      long admitted) {
    if (atomic) {
      datastore.settings().requireLeader("an atomic batch");
      checkOneShardKey(datastore.settings(), unplaced);
    }
    List<CellOp> ops = partitioner.place(datastore, unplaced, consistency);
    if (datastore.settings().leaderless()) {
      List<Outcome> outcomes = leaderless.run(datastore, ops, consistency, admitted);
      if (CellOp.anyWrites(ops)) {
        WriteDoubt.note(); // Replicas are called from threads of their own.
      }
      return new Answers(outcomes, false);
    }
    List<Outcome> outcomes =
        CellOp.anyWrites(ops)
            ? new UniqueWrites(router, datastore, atomic, admitted).run(ops)
            : new Dispatch(router).run(datastore, ops, atomic, consistency);
    if (allDropped(outcomes)) {
      throw ((Outcome.Failed) outcomes.getFirst()).problem().exception();
    }
    return new Answers(
        outcomes, consistency == ReadConsistency.STRONG && !leadsAll(datastore, ops));
  }

  private static boolean allDropped(List<Outcome> outcomes) {
    for (Outcome outcome : outcomes) {
      if (!(outcome instanceof Outcome.Failed(var problem))
          || problem.code() != ErrorCode.DATASTORE_NOT_FOUND) {
        return false;
      }
    }
    return !outcomes.isEmpty();
  }

  private boolean leadsAll(DatastoreDescriptor datastore, List<CellOp> ops) {
    for (CellOp op : ops) {
      if (!router.leads(datastore.partitionOf(op.key().token()).shard())) {
        return false;
      }
    }
    return true;
  }

  /** Removes a row with all its history, and returns how many versions that was. */
  public long erase(DatastoreDescriptor datastore, Bytes row, RequestId id) {
    long admitted = router.pauseGuard().admit();
    if (datastore.settings().leaderless()) {
      return leaderless.erase(datastore, row, id);
    }
    Bytes token = partitioner.of(datastore, row, ReadConsistency.STRONG);
    EraseRow erase = new EraseRow(datastore.id(), token, row, id, admitted);
    long versions =
        new Claims(router)
            .erasing(
                datastore,
                token,
                List.of(row),
                () -> router.call(datastore, token, erase, ReadConsistency.STRONG).versions());
    partitioner.erase(datastore, row, id, admitted);
    return versions;
  }

  /** Reads one live version of a cell, by number or as of a time. */
  public Outcome version(DatastoreDescriptor datastore, ReadVersion read) {
    return datastore.settings().leaderless()
        ? leaderless.version(datastore, read.key(), read.version(), read.asOf(), read.consistency())
        : router.call(datastore, read.key().token(), read, read.consistency());
  }

  public ReadHistory.Page history(DatastoreDescriptor datastore, ReadHistory read) {
    return datastore.settings().leaderless()
        ? leaderless.history(
            datastore, read.key(), read.fromVersion(), read.limit(), read.consistency())
        : router.call(datastore, read.key().token(), read, read.consistency());
  }

  /** One page of live cells, across partitions. It may be short. */
  public Scan.Page scan(DatastoreDescriptor datastore, WalkRequest walk, int limit) {
    return datastore.settings().leaderless()
        ? leaderless.scan(
            datastore,
            walk.place().rest(),
            walk.descending(),
            walk.snapshot().time(),
            Math.min(limit, Scan.ENOUGH_CELLS),
            walk.consistency())
        : new ShardReads(router).page(datastore, walk, limit);
  }

  private static void checkOneShardKey(DatastoreSettings settings, List<CellOp> ops) {
    List<String> keys =
        ops.stream()
            .map(op -> settings.shardKey(op.key().row()))
            .distinct()
            .limit(2)
            .map(Bytes::text)
            .toList();
    if (keys.size() > 1) {
      throw ProblemException.badRequest(
          "an atomic batch must stay within one shard key, but this one has '%s' and '%s'%s"
              .formatted(
                  keys.get(0),
                  keys.get(1),
                  settings.shardKeyDelimiter() == null
                      ? "; a shardKeyDelimiter lets several rows share one"
                      : ""));
    }
  }
}
