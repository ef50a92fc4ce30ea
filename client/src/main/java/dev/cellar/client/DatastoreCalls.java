package dev.cellar.client;

import dev.cellar.client.ApiRequest.Effect;
import dev.cellar.client.NodeSelector.Target;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The calls on one datastore's cells, under both the blocking and the async interface. */
record DatastoreCalls(Engine engine, Coalescer coalescer, String name, Replicas replicas) {
  DatastoreCalls with(Replicas changed) {
    return new DatastoreCalls(engine, coalescer, name, changed);
  }

  CompletableFuture<Result> single(Operation operation, ReadOptions read) {
    Envelope envelope = engine.enclose(operation);
    return engine.retry(
        new Target(name, operation.row(), read.consistency()),
        operation.writes() ? Effect.IDEMPOTENT : Effect.NONE,
        Duration.ZERO,
        attempt -> coalescer.send(attempt, name, envelope, read, replicas));
  }

  CompletableFuture<List<Result>> batch(List<Operation> operations, Consistency consistency) {
    return new BatchCall(engine, name, operations, consistency, replicas).run();
  }

  CompletableFuture<List<Result>> atomically(List<Operation> given) {
    List<Operation> operations = List.copyOf(given);
    if (operations.isEmpty()) {
      return CompletableFuture.completedFuture(List.of());
    }
    List<Envelope> envelopes = operations.stream().map(engine::enclose).toList();
    ApiRequest request =
        Envelope.batch(name, envelopes, true, Consistency.STRONG)
            .effect(writes(operations) ? Effect.IDEMPOTENT : Effect.NONE);
    return engine.request(
        new Target(name, operations.get(0).row(), Consistency.STRONG),
        request,
        reply -> {
          List<Result> results = new ArrayList<>();
          for (OperationAnswer answer :
              OperationAnswer.readBatch(reply.body(), operations.size())) {
            AttemptFailure problem = answer.failureOf(operations.get(results.size()));
            results.add(
                problem == null ? answer.success() : Result.failed(problem.toException(false)));
          }
          return results;
        });
  }

  CompletableFuture<Page<Cell>> history(
      String row, String column, ScanOptions options, @Nullable String after) {
    ApiRequest request = ApiRequest.of("GET", "datastores", name, "rows", row, column, "history");
    return page(row, request, options, after);
  }

  CompletableFuture<Page<Cell>> row(String row, ScanOptions options, @Nullable String after) {
    return page(row, ApiRequest.of("GET", "datastores", name, "rows", row), options, after);
  }

  CompletableFuture<Page<Cell>> scan(ScanOptions options, @Nullable String after) {
    return page(null, ApiRequest.of("GET", "datastores", name, "rows"), options, after);
  }

  CompletableFuture<Long> erase(String row) {
    return engine.request(
        new Target(name, row, Consistency.STRONG),
        ApiRequest.of("POST", "datastores", name, "rows", row, "erase")
            .effect(ApiRequest.Effect.IDEMPOTENT),
        reply -> reply.json().tree().path("versions").asLong());
  }

  static boolean writes(List<Operation> operations) {
    return operations.stream().anyMatch(Operation::writes);
  }

  private CompletableFuture<Page<Cell>> page(
      @Nullable String row, ApiRequest list, ScanOptions options, @Nullable String after) {
    return engine.request(
        new Target(name, row, options.consistency()),
        replicas
            .onRead(list)
            .query("limit", options.pageSize())
            .query("consistency", options.consistency().wireName())
            .query("from", options.from())
            .query("to", options.to())
            .query("asOf", options.asOf())
            .query("after", after),
        reply ->
            ReplyParser.read(
                reply.body(),
                wire -> OperationAnswer.readPage(wire, "cells", OperationAnswer::readCell)));
  }
}
