package dev.cellar.routing;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellOp;
import dev.cellar.model.Outcome;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.RequestId;
import dev.cellar.rpc.Attempts;
import dev.cellar.shard.cells.CellOps;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import dev.cellar.util.Parallel;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Carries gets and writes with known tokens to their shards, one message to a shard. */
public record Dispatch(ShardRouter router) {
  private static final long ANSWER_BYTES = 32 << 20;

  /** Each answer may hold one cell of any size, so only so many are asked for at once. */
  private static final int REROUTED_READS = 4;

  private static final Outcome FULL =
      new Outcome.Failed(
          new Problem(ErrorCode.TOO_LARGE, "the answer is full; get this cell in a smaller batch"));

  /**
   * Returns an outcome for each operation, in order. Those of an atomic batch must share a token. A
   * shard that cannot be reached fails only its own operations.
   */
  public List<Outcome> run(
      DatastoreDescriptor datastore, List<CellOp> given, boolean atomic, ReadConsistency wanted) {
    // An id of the router's own lets it retry a write whose outcome it did not hear.
    List<CellOp> ops =
        given.stream()
            .map(op ->
                op.repeatable() ? op : op.withId(RequestId.random(ThreadLocalRandom.current())))
            .toList();
    ReadConsistency consistency =
        atomic || ops.stream().anyMatch(CellOp::writes) ? ReadConsistency.STRONG : wanted;
    Run run =
        new Run(
            datastore,
            ops,
            atomic,
            consistency,
            ShardRouter.deadline(),
            atomic || ops.stream().anyMatch(CellOp::writes) ? router.intake().admit() : 0,
            new Outcome[ops.size()]);
    Map<String, List<Integer>> byShard =
        run.group(
            IntStream.range(0, ops.size()).boxed().toList(),
            token -> datastore.partitionOf(token).shard());
    Parallel.map(
        byShard.entrySet(),
        shard -> toShard(run, shard.getKey(), shard.getValue(), ANSWER_BYTES / byShard.size()));
    return List.of(run.outcomes);
  }

  private boolean toShard(Run run, String shard, List<Integer> indexes, long answerBytes) {
    CellOps message = run.message(indexes, answerBytes);
    Attempts attempts = new Attempts(message, run.deadline);
    return run.collect(
        indexes,
        attempts,
        () -> {
          for (int attempt = 0; ; attempt++) {
            try {
              return router.attempt(shard, message, run.consistency, attempt, run.deadline);
            } catch (ProblemException e) {
              if (e.code() == ErrorCode.WRONG_SHARD) {
                return byToken(run, indexes, attempts, answerBytes);
              }
              attempts.failed(e);
            }
          }
        });
  }

  /** The map was out of date, so each token finds its own way. */
  private List<Outcome> byToken(Run run, List<Integer> indexes, Attempts soFar, long answerBytes) {
    Semaphore reads = new Semaphore(REROUTED_READS);
    AtomicLong answered = new AtomicLong();
    Parallel.map(
        run.group(indexes, token -> token).values(),
        group -> {
          CellOps message = run.message(group, answerBytes);
          Attempts attempts = soFar.continuedWith(message);
          int permits = message.ops().stream().allMatch(CellOp::writes) ? 0 : 1;
          reads.acquireUninterruptibly(permits);
          try {
            return run.collect(group, attempts, () -> reroute(run, message, attempts, answered));
          } finally {
            reads.release(permits);
          }
        });
    return indexes.stream().map(index -> run.outcomes[index]).toList();
  }

  private List<Outcome> reroute(Run run, CellOps message, Attempts attempts, AtomicLong answered) {
    if (message.readOnly() && answered.get() > message.answerBytes()) {
      return Collections.nCopies(message.ops().size(), FULL);
    }
    if (run.deadline.passed()) {
      throw ProblemException.unavailable("the partition is moving, and did not settle in time");
    }
    Bytes token = message.ops().getFirst().key().token();
    return fitting(
        router.call(run.datastore, token, message, run.consistency, attempts),
        answered,
        message.answerBytes());
  }

  /** Counts the cells that were found, and drops those past the limit. The first always fits. */
  private static List<Outcome> fitting(List<Outcome> outcomes, AtomicLong answered, long limit) {
    List<Outcome> kept = new ArrayList<>(outcomes.size());
    for (Outcome outcome : outcomes) {
      int size = outcome instanceof Outcome.Found(var cell) ? cell.size() : 0;
      long before = answered.getAndAdd(size);
      kept.add(size > 0 && before > 0 && before + size > limit ? FULL : outcome);
    }
    return kept;
  }

  /** One call's operations and the outcomes so far. Each index is filled by one thread. */
  private static final class Run {
    final DatastoreDescriptor datastore;
    final List<CellOp> ops;
    final boolean atomic;
    final ReadConsistency consistency;
    final Deadline deadline;
    final long admitted;
    final Outcome[] outcomes;

    Run(
        DatastoreDescriptor datastore,
        List<CellOp> ops,
        boolean atomic,
        ReadConsistency consistency,
        Deadline deadline,
        long admitted,
        Outcome[] outcomes) {
      this.datastore = datastore;
      this.ops = ops;
      this.atomic = atomic;
      this.consistency = consistency;
      this.deadline = deadline;
      this.admitted = admitted;
      this.outcomes = outcomes;
    }

    <K> Map<K, List<Integer>> group(List<Integer> indexes, Function<Bytes, K> keyOfToken) {
      return indexes.stream()
          .collect(Collectors.groupingBy(index -> keyOfToken.apply(ops.get(index).key().token())));
    }

    CellOps message(List<Integer> indexes, long answerBytes) {
      return new CellOps(
          datastore.id(),
          indexes.stream().map(ops::get).toList(),
          atomic,
          consistency,
          answerBytes,
          admitted);
    }

    /** Every outcome passes through here, and so through the doubt of the attempts before it. */
    boolean collect(List<Integer> indexes, Attempts attempts, Supplier<List<Outcome>> call) {
      try {
        List<Outcome> answers = call.get();
        for (int i = 0; i < indexes.size(); i++) {
          int index = indexes.get(i);
          outcomes[index] = judged(ops.get(index), answers.get(i), attempts);
        }
      } catch (ProblemException e) {
        Outcome failed = new Outcome.Failed(attempts.verdict(e.problem()));
        indexes.forEach(index -> outcomes[index] = failed);
      }
      return true;
    }

    private static Outcome judged(CellOp op, Outcome outcome, Attempts attempts) {
      return switch (outcome) {
        case Outcome.Failed(var problem) when op.writes() ->
            new Outcome.Failed(attempts.verdict(problem));
        case Outcome.Aborted(_, var problem) when attempts.verdict(problem).doubtful() ->
            new Outcome.Failed(attempts.verdict(problem));
        default -> outcome;
      };
    }
  }
}
