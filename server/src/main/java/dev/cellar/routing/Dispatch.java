package dev.cellar.routing;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.model.CellOp;
import dev.cellar.model.Outcome;
import dev.cellar.model.Outcomes;
import dev.cellar.model.ReadConsistency;
import dev.cellar.shard.cells.CellOps;
import dev.cellar.util.Bytes;
import dev.cellar.util.Environment;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;

/** Sends gets and writes with known tokens to their shards, through a {@link FanOut}. */
public record Dispatch(ShardRouter router) {
  /** The bodies in one call's answer, which the shards share equally. */
  private static final long ANSWER_BYTES = 32 << 20;

  /** Each reply may hold one cell of any size, so only so many are asked for at once. */
  private static final int DIVIDED_READS = 4;

  /**
   * Returns an outcome for each operation, in order. Those of an atomic batch must share a token. A
   * shard that cannot be reached fails only its own operations.
   */
  public List<Outcome> run(
      DatastoreDescriptor datastore, List<CellOp> given, boolean atomic, ReadConsistency wanted) {
    boolean decided = atomic || CellOp.anyWrites(given);
    return run(datastore, given, atomic, wanted, decided ? router.pauseGuard().admit() : 0);
  }

  /** The same for a request that was admitted at that time. */
  public List<Outcome> run(
      DatastoreDescriptor datastore,
      List<CellOp> given,
      boolean atomic,
      ReadConsistency wanted,
      long admitted) {
    boolean decided = atomic || CellOp.anyWrites(given);
    List<CellOp> ops = decided ? repeatable(given) : given;
    ReadConsistency consistency = decided ? ReadConsistency.STRONG : wanted;
    Outcomes outcomes = new Outcomes(ops, index -> !given.get(index).repeatable());
    FanOut fanOut = new FanOut(router, datastore, consistency, ShardRouter.deadline());
    Function<Integer, Bytes> token = index -> ops.get(index).key().token();
    Collection<List<Integer>> shares = fanOut.byShard(outcomes.all(), token);
    long limit = ANSWER_BYTES / Math.max(1, shares.size());
    Map<String, ShardAnswer> answers = new ConcurrentHashMap<>();
    FanOut.Keyed<Integer, List<Outcome>> request =
        new FanOut.Keyed<>(
            token,
            indexes ->
                new CellOps(
                    datastore.id(), outcomes.opsAt(indexes), atomic, consistency, limit, admitted),
            (indexes, divided, send) ->
                outcomes.attempt(
                    indexes,
                    some ->
                        divided && some.stream().anyMatch(op -> !op.writes() || op.needsResult())
                            ? answers
                                .computeIfAbsent(
                                    shardOf(datastore, some.getFirst()), _ -> new ShardAnswer())
                                .add(some, send, limit)
                            : unlessAllLocked(send.get(), ops.size())),
            outcomes::fail);
    fanOut.send(shares, request);
    return outcomes.list();
  }

  /** An id of the router's own lets it retry a write whose outcome it did not hear. */
  private static List<CellOp> repeatable(List<CellOp> given) {
    RandomGenerator random = Environment.current().random();
    List<CellOp> ops = new ArrayList<>(given.size());
    for (CellOp op : given) {
      ops.add(op.madeRepeatable(random));
    }
    return ops;
  }

  /**
   * A request that has nothing else to be held up goes on waiting for locks, until its deadline.
   */
  private static List<Outcome> unlessAllLocked(List<Outcome> answers, int all) {
    if (answers.size() == all
        && answers.getFirst() instanceof Outcome.Failed
        && answers.stream().allMatch(Outcome.LOCKED::equals)) {
      throw Outcome.LOCKED.problem().exception();
    }
    return answers;
  }

  private static String shardOf(DatastoreDescriptor datastore, CellOp op) {
    return datastore.partitionOf(op.key().token()).shard();
  }

  /** Keeps one shard's share of the answer to its limit after its message has been divided. */
  private static final class ShardAnswer {
    private final Semaphore reads = new Semaphore(DIVIDED_READS);
    private final AtomicLong bytes = new AtomicLong();

    List<Outcome> add(List<CellOp> ops, Supplier<List<Outcome>> send, long limit) {
      reads.acquireUninterruptibly();
      try {
        return bytes.get() > limit && ops.stream().noneMatch(CellOp::writes)
            ? Collections.nCopies(ops.size(), Outcome.ANSWER_FULL)
            : send.get().stream().map(outcome -> count(outcome, limit)).toList();
      } finally {
        reads.release();
      }
    }

    /** The first cell always fits. */
    private Outcome count(Outcome outcome, long limit) {
      Bytes returned = outcome instanceof Outcome.Written written ? written.body() : null;
      int size =
          outcome instanceof Outcome.Found(var cell)
              ? cell.size()
              : returned == null ? 0 : returned.length();
      long before = bytes.getAndAdd(size);
      if (size == 0 || before == 0 || before + size <= limit) {
        return outcome;
      }
      return outcome instanceof Outcome.Written written
          ? written.withBody(null)
          : Outcome.ANSWER_FULL;
    }
  }
}
