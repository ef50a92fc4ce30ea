package dev.cellar.routing;

import dev.cellar.catalog.Datastore;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.ErrorCode;
import dev.cellar.cell.RequestId;
import dev.cellar.raft.Attempts;
import dev.cellar.raft.Deadline;
import dev.cellar.raft.Parallel;
import dev.cellar.shard.CellOp;
import dev.cellar.shard.CellOps;
import dev.cellar.shard.Consistency;
import dev.cellar.shard.Outcome;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Carries gets and writes with known tokens to their shards, one message to a shard. */
public record Dispatch(Router router) {
  private static final long ANSWER_BYTES = 32 << 20;

  /**
   * Returns an outcome for each operation, in order. Those of an atomic batch must share a token. A
   * shard that cannot be reached fails only its own operations.
   */
  public List<Outcome> run(
      Datastore datastore, List<CellOp> given, boolean atomic, Consistency wanted) {
    // An id of the router's own lets it retry a write whose outcome it did not hear.
    List<CellOp> ops =
        given.stream()
            .map(op ->
                op.repeatable() ? op : op.withId(RequestId.random(ThreadLocalRandom.current())))
            .toList();
    Consistency consistency =
        atomic || ops.stream().anyMatch(CellOp::writes) ? Consistency.STRONG : wanted;
    Run run =
        new Run(
            datastore,
            ops,
            atomic,
            consistency,
            Router.deadline(),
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
        false,
        () -> {
          for (int attempt = 0; ; attempt++) {
            try {
              return router.attempt(shard, message, run.consistency, attempt, run.deadline);
            } catch (CellarException e) {
              if (e.code() == ErrorCode.WRONG_SHARD) {
                return byToken(run, indexes, attempts.unknown(), answerBytes);
              }
              attempts.failed(e);
            }
          }
        });
  }

  /** The map was out of date, so each token finds its own way. */
  private List<Outcome> byToken(Run run, List<Integer> indexes, boolean unknown, long answerBytes) {
    Map<Bytes, List<Integer>> groups = run.group(indexes, token -> token);
    Parallel.map(
        groups.entrySet(),
        group ->
            run.collect(
                group.getValue(),
                unknown,
                () ->
                    router.call(
                        run.datastore,
                        group.getKey(),
                        run.message(group.getValue(), answerBytes / groups.size()),
                        run.consistency,
                        run.deadline)));
    return indexes.stream().map(index -> run.outcomes[index]).toList();
  }

  /** One call's operations and the outcomes so far. Each index is filled by one thread. */
  private static final class Run {
    final Datastore datastore;
    final List<CellOp> ops;
    final boolean atomic;
    final Consistency consistency;
    final Deadline deadline;
    final long admitted;
    final Outcome[] outcomes;

    Run(
        Datastore datastore,
        List<CellOp> ops,
        boolean atomic,
        Consistency consistency,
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

    boolean collect(List<Integer> indexes, boolean unknown, Supplier<List<Outcome>> call) {
      try {
        List<Outcome> answers = call.get();
        for (int i = 0; i < indexes.size(); i++) {
          outcomes[indexes.get(i)] = answers.get(i);
        }
      } catch (CellarException e) {
        indexes.forEach(
            index -> outcomes[index] = new Outcome.Failed(Attempts.verdict(e.problem(), unknown)));
      }
      return true;
    }
  }
}
