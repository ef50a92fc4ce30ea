package dev.cellar.client.internal.engine;

import dev.cellar.api.ErrorCode;
import dev.cellar.api.Limits;
import dev.cellar.client.ApiRequest.Effect;
import dev.cellar.client.CellarException;
import dev.cellar.client.Consistency;
import dev.cellar.client.OverloadedException;
import dev.cellar.client.UnavailableException;
import dev.cellar.client.internal.AttemptFailure;
import dev.cellar.client.internal.Futures;
import dev.cellar.client.internal.OperationAnswer;
import dev.cellar.client.internal.engine.Call.Attempt;
import dev.cellar.client.internal.engine.NodeSelector.Destination;
import dev.cellar.client.internal.engine.NodeSelector.Target;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** A batch whose operations stand alone: cut by leader and by size, and resent where it failed. */
final class BatchCall {
  private static final int MAX_REQUEST_BYTES = 4 << 20;

  private final Engine engine;
  private final DatastoreCalls calls;
  private final List<OperationRequest> operations;
  private final Consistency consistency;

  private final CompletableFuture<List<OperationResult>> done = new CompletableFuture<>();

  /** Guarded by this. An element is null until its operation has ended, and is set once. */
  private final OperationResult[] results;

  BatchCall(DatastoreCalls calls, List<OperationRequest> operations, Consistency consistency) {
    this.engine = calls.engine();
    this.calls = calls;
    this.operations = operations.stream().map(engine::identify).toList();
    this.consistency = consistency;

    this.results = new OperationResult[operations.size()];
  }

  CompletableFuture<List<OperationResult>> run(CallMode mode) {
    // A row is routed once, so that a map arriving meanwhile cannot separate its operations.
    Map<String, Destination> routes = new HashMap<>(2 * operations.size());
    Map<Destination, List<Integer>> groups = new HashMap<>();
    for (int i = 0; i < operations.size(); i++) {
      Destination route =
          routes.computeIfAbsent(
              operations.get(i).row(),
              row -> engine.selector.route(new Target(calls.name(), row, consistency), null));
      groups.computeIfAbsent(route, unused -> new ArrayList<>()).add(i);
    }
    // Several leaders' shares go side by side, so only a lone share can use the caller's thread.
    CallMode sender = groups.size() == 1 ? mode : CallMode.GOES_ON;
    CompletableFuture<?>[] shares =
        groups.values().stream()
            .map(group -> sendInOrder(group, sender))
            .toArray(CompletableFuture<?>[]::new);
    Futures.whenDone(
        CompletableFuture.allOf(shares),
        (unused, failure) -> Futures.settle(done, Arrays.asList(results), failure));
    return done;
  }

  /** Sends one leader's share a request at a time, which keeps each cell's operations in order. */
  private CompletableFuture<Boolean> sendInOrder(List<Integer> group, CallMode mode) {
    CompletableFuture<Boolean> previous = CompletableFuture.completedFuture(true);
    for (int from = 0, to = 0; from < group.size(); from = to) {
      long bytes = 0;
      do {
        bytes += operations.get(group.get(to++)).maxBytes();
      } while (to < group.size()
          && to - from < Limits.MAX_BATCH_OPERATIONS
          && bytes + operations.get(group.get(to)).maxBytes() <= MAX_REQUEST_BYTES);
      List<Integer> indexes = group.subList(from, to);
      previous =
          previous.thenCompose(
              reachable -> reachable && !done.isDone() ? send(indexes, mode) : skip(indexes));
    }
    return previous;
  }

  /** Ends with whether it is worth sending this leader more. */
  private CompletableFuture<Boolean> send(List<Integer> indexes, CallMode mode) {
    boolean writes = indexes.stream().anyMatch(i -> operations.get(i).writes());
    Target target =
        new Target(
            calls.name(),
            operations.get(indexes.get(0)).row(),
            writes ? Consistency.STRONG : consistency);
    CompletableFuture<Boolean> call =
        engine.retry(
            mode,
            target,
            writes ? Effect.IDEMPOTENT : Effect.NONE,
            Duration.ZERO,
            attempt -> attempt(target, attempt, unfinished(indexes)));
    Futures.whenDone(done, (unused, failure) -> call.cancel(false));
    return call.exceptionally(failure -> {
      if (!(failure instanceof CellarException error)) {
        return false;
      }
      CellarException ofRead = error.getCause() instanceof CellarException c ? c : error;
      if (ofRead.code().equals(AttemptFailure.INTERRUPTED.code())) {
        done.completeExceptionally(
            AttemptFailure.INTERRUPTED.toException(DatastoreCalls.writes(operations)));
      }
      indexes.forEach(
          i -> finish(i, OperationResult.failed(operations.get(i).writes() ? error : ofRead)));
      return !(ofRead instanceof UnavailableException || ofRead instanceof OverloadedException);
    });
  }

  private CompletableFuture<Boolean> skip(List<Integer> indexes) {
    AttemptFailure unsent =
        AttemptFailure.of(
            ErrorCode.UNAVAILABLE, "not sent, as earlier operations of the batch timed out");
    OperationResult failed = OperationResult.failed(unsent.toException(false));
    indexes.forEach(i -> finish(i, failed));
    return CompletableFuture.completedFuture(false);
  }

  private CompletableFuture<Boolean> attempt(Target target, Attempt attempt, List<Integer> sent) {
    return engine.exchange(
        target,
        attempt,
        calls.batchRequest(sent.stream().map(operations::get).toList(), consistency),
        reply ->
            accept(sent, OperationAnswer.readBatch(reply.body(), sent.size()), attempt.inDoubt()));
  }

  /** Records what has ended. If anything is left, throws the worst problem to have it resent. */
  private boolean accept(List<Integer> sent, List<OperationAnswer> answers, boolean inDoubt) {
    AttemptFailure worst = null;
    Set<List<String>> overtaken = new HashSet<>();
    boolean anyProblem = answers.stream().anyMatch(answer -> answer.problem() != null);
    for (int k = sent.size() - 1; k >= 0; k--) {
      OperationRequest operation = operations.get(sent.get(k));
      AttemptFailure problem = answers.get(k).failureOf(operation.writes());
      List<String> cell = List.of(operation.row(), operation.column());
      // Resending an operation after a later one on its cell has run would swap the two.
      if (problem != null && problem.isTransient() && !overtaken.contains(cell)) {
        worst = worst == null || problem.leavesDoubt() ? problem : worst;
        continue;
      }
      if (anyProblem) {
        overtaken.add(cell);
      }
      finish(
          sent.get(k),
          problem == null
              ? OperationResult.of(answers.get(k))
              : OperationResult.failed(
                  problem.toException(operation.writes() && (inDoubt || problem.leavesDoubt()))));
    }
    if (worst != null) {
      throw worst.thrown();
    }
    return true;
  }

  private synchronized List<Integer> unfinished(List<Integer> indexes) {
    return indexes.stream().filter(i -> results[i] == null).toList();
  }

  private synchronized void finish(int index, OperationResult result) {
    if (results[index] == null) {
      results[index] = result;
    }
  }
}
