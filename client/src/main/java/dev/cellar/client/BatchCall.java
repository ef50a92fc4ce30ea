package dev.cellar.client;

import dev.cellar.api.ErrorCode;
import dev.cellar.api.Limits;
import dev.cellar.client.ApiRequest.Effect;
import dev.cellar.client.Call.Attempt;
import dev.cellar.client.NodeSelector.Route;
import dev.cellar.client.NodeSelector.Target;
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
  private final String datastore;
  private final List<Envelope> envelopes;
  private final Consistency consistency;
  private final Replicas replicas;
  private final CompletableFuture<List<Result>> done = new CompletableFuture<>();

  /** Guarded by this. An element is null until its operation has ended, and is set once. */
  private final Result[] results;

  BatchCall(
      Engine engine,
      String datastore,
      List<Operation> operations,
      Consistency consistency,
      Replicas replicas) {
    this.engine = engine;
    this.datastore = datastore;
    this.envelopes = operations.stream().map(engine::enclose).toList();
    this.consistency = consistency;
    this.replicas = replicas;
    this.results = new Result[operations.size()];
  }

  CompletableFuture<List<Result>> run() {
    // A row is routed once, so that a map arriving meanwhile cannot part its operations.
    Map<String, Route> routes = new HashMap<>();
    Map<Route, List<Integer>> groups = new HashMap<>();
    for (int i = 0; i < envelopes.size(); i++) {
      Route route =
          routes.computeIfAbsent(
              operation(i).row(), row -> engine.route(new Target(datastore, row, consistency)));
      groups.computeIfAbsent(route, unused -> new ArrayList<>()).add(i);
    }
    CompletableFuture<?>[] parts =
        groups.values().stream().map(this::sendInTurn).toArray(CompletableFuture<?>[]::new);
    Futures.whenDone(
        CompletableFuture.allOf(parts),
        (unused, failure) -> Futures.settle(done, Arrays.asList(results), failure));
    return done;
  }

  /** Sends one leader's share a request at a time, which keeps each cell's operations in order. */
  private CompletableFuture<Boolean> sendInTurn(List<Integer> group) {
    CompletableFuture<Boolean> turn = CompletableFuture.completedFuture(true);
    for (int from = 0, to = 0; from < group.size(); from = to) {
      long bytes = 0;
      do {
        bytes += operation(group.get(to++)).maxBytes();
      } while (to < group.size()
          && to - from < Limits.MAX_BATCH_OPERATIONS
          && bytes + operation(group.get(to)).maxBytes() <= MAX_REQUEST_BYTES);
      List<Integer> part = group.subList(from, to);
      turn = turn.thenCompose(reachable -> reachable && !done.isDone() ? send(part) : skip(part));
    }
    return turn;
  }

  /** Ends with whether it is worth sending this leader more. */
  private CompletableFuture<Boolean> send(List<Integer> part) {
    boolean writes = part.stream().anyMatch(i -> operation(i).writes());
    Target target =
        new Target(
            datastore, operation(part.get(0)).row(), writes ? Consistency.STRONG : consistency);
    CompletableFuture<Boolean> call =
        engine.retry(
            target,
            writes ? Effect.IDEMPOTENT : Effect.NONE,
            Duration.ZERO,
            attempt -> attempt(target, attempt, unfinished(part)));
    Futures.whenDone(done, (unused, failure) -> call.cancel(false));
    return call.exceptionally(failure -> {
      if (!(failure instanceof CellarException error)) {
        return false;
      }
      CellarException ofRead = error.getCause() instanceof CellarException c ? c : error;
      part.forEach(i -> finish(i, Result.failed(operation(i).writes() ? error : ofRead)));
      return !(ofRead instanceof UnavailableException || ofRead instanceof OverloadedException);
    });
  }

  private CompletableFuture<Boolean> skip(List<Integer> part) {
    AttemptFailure unsent =
        AttemptFailure.of(
            ErrorCode.UNAVAILABLE, "not sent, as earlier operations of the batch timed out");
    Result failed = Result.failed(unsent.toException(false));
    part.forEach(i -> finish(i, failed));
    return CompletableFuture.completedFuture(false);
  }

  private CompletableFuture<Boolean> attempt(Target target, Attempt attempt, List<Integer> sent) {
    return engine.exchange(
        target,
        attempt.route().node(),
        replicas.onBatch(
            Envelope.batch(
                datastore, sent.stream().map(envelopes::get).toList(), false, consistency)),
        attempt.timeout(),
        reply ->
            accept(sent, OperationAnswer.readBatch(reply.body(), sent.size()), attempt.inDoubt()));
  }

  /** Records what has ended. If anything is left, throws the gravest problem to have it resent. */
  private boolean accept(List<Integer> sent, List<OperationAnswer> answers, boolean inDoubt) {
    AttemptFailure gravest = null;
    Set<List<String>> overtaken = new HashSet<>();
    for (int k = sent.size() - 1; k >= 0; k--) {
      Operation operation = operation(sent.get(k));
      AttemptFailure problem = answers.get(k).failureOf(operation);
      List<String> cell = List.of(operation.row(), operation.column());
      // Resending an operation after a later one on its cell has run would swap the two.
      if (problem != null && problem.isTransient() && !overtaken.contains(cell)) {
        gravest = gravest == null || problem.leavesDoubt() ? problem : gravest;
        continue;
      }
      overtaken.add(cell);
      finish(
          sent.get(k),
          problem == null
              ? answers.get(k).success()
              : Result.failed(
                  problem.toException(operation.writes() && (inDoubt || problem.leavesDoubt()))));
    }
    if (gravest != null) {
      throw gravest.carrier();
    }
    return true;
  }

  private Operation operation(int index) {
    return envelopes.get(index).operation();
  }

  private synchronized List<Integer> unfinished(List<Integer> part) {
    return part.stream().filter(i -> results[i] == null).toList();
  }

  private synchronized void finish(int index, Result result) {
    if (results[index] == null) {
      results[index] = result;
    }
  }
}
