package dev.cellar.client.internal.engine;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.api.Limits;
import dev.cellar.client.ApiRequest;
import dev.cellar.client.ApiRequest.Effect;
import dev.cellar.client.Cell;
import dev.cellar.client.Consistency;
import dev.cellar.client.FindPlan;
import dev.cellar.client.Json;
import dev.cellar.client.ReadOptions;
import dev.cellar.client.ScanOptions;
import dev.cellar.client.internal.AggregateStep;
import dev.cellar.client.internal.AttemptFailure;
import dev.cellar.client.internal.OperationAnswer;
import dev.cellar.client.internal.Reply;
import dev.cellar.client.internal.engine.NodeSelector.Target;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The calls on one datastore's cells, under both the blocking and the async interface.
 *
 * @param r how many replicas of a leaderless datastore a read needs; null leaves it to the
 *     datastore
 * @param w the same for a write
 */
public record DatastoreCalls(Engine engine, String name, @Nullable Integer r, @Nullable Integer w) {

  /** A node may wait for an index, and then search for a while, before it answers. */
  private static final Duration SEARCH_TIME = Duration.ofSeconds(8);

  public CompletableFuture<OperationResult> single(
      CallMode mode, OperationRequest operation, ReadOptions read) {
    if (operation.kind() == OperationRequest.Kind.CHECK) {
      throw AttemptFailure.invalid("a check belongs in an atomic batch");
    }
    OperationRequest identified = engine.identify(operation);
    return engine.retry(
        mode,
        new Target(name, operation.row(), read.consistency()),
        operation.writes() ? Effect.IDEMPOTENT : Effect.NONE,
        Duration.ZERO,
        attempt -> engine.coalescer.send(attempt, this, identified, read));
  }

  public CompletableFuture<List<OperationResult>> batch(
      CallMode mode, List<OperationRequest> operations, Consistency consistency) {
    return new BatchCall(this, operations, consistency).run(mode);
  }

  public CompletableFuture<List<OperationResult>> atomically(
      CallMode mode, List<OperationRequest> operations) {
    if (operations.isEmpty()) {
      return CompletableFuture.completedFuture(List.of());
    }
    List<OperationRequest> identified = operations.stream().map(engine::identify).toList();
    ApiRequest request =
        OperationRequest.batch(name, identified, true, Consistency.STRONG)
            .effect(writes(operations) ? Effect.IDEMPOTENT : Effect.NONE);
    return engine.request(
        mode,
        new Target(name, operations.get(0).row(), Consistency.STRONG),
        request,
        reply -> {
          List<OperationResult> results = new ArrayList<>();
          for (OperationAnswer answer :
              OperationAnswer.readBatch(
                  reply.body(),
                  operations.size(),
                  i ->
                      i < operations.size()
                          && operations.get(i).kind() == OperationRequest.Kind.CHECK)) {
            AttemptFailure problem = answer.failureOf(operations.get(results.size()).writes());
            results.add(
                problem == null
                    ? OperationResult.of(answer)
                    : OperationResult.failed(problem.toException(false)));
          }
          return results;
        });
  }

  public PagedCall<Cell> history(String row, String column, ScanOptions options) {
    return list(
        row, ApiRequest.of("GET", "datastores", name, "rows", row, column, "history"), options);
  }

  public PagedCall<Cell> row(String row, ScanOptions options, boolean descending) {
    ApiRequest request = ApiRequest.of("GET", "datastores", name, "rows", row);
    return list(row, request.query("descending", descending ? true : null), options);
  }

  public PagedCall<Cell> scan(ScanOptions options, boolean descending) {
    ApiRequest request = ApiRequest.of("GET", "datastores", name, "rows");
    return list(null, request.query("descending", descending ? true : null), options);
  }

  /** {@code body} is given the previous page's {@code next}. */
  public PagedCall<Cell> find(Function<@Nullable String, Json> body) {
    return query(after -> search("find", body.apply(after)));
  }

  /** A query of an index. It goes to a leader, since even a stale one reads its cells there. */
  public PagedCall<Cell> query(Function<@Nullable String, ApiRequest> request) {
    return new PagedCall<>(engine, leaderOf(name), request, Reply::cells);
  }

  /** The leader of one of a datastore's shards, which saves a hop for that shard's cells. */
  public static Target leaderOf(String datastore) {
    return new Target(datastore, null, Consistency.STRONG);
  }

  public CompletableFuture<FindPlan> explain(CallMode mode, String verb, Json body) {
    return engine.request(
        mode, Target.ANY, search(verb, body), reply -> reply.json().as(FindPlan.class));
  }

  public CompletableFuture<AggregateStep> aggregate(CallMode mode, Json body) {
    return engine.request(
        mode, leaderOf(name), search("aggregate", body), reply -> reply.read(AggregateStep::read));
  }

  public CompletableFuture<Long> erase(String row) {
    return engine.request(
        CallMode.WAITS,
        new Target(name, row, Consistency.STRONG),
        ApiRequest.of("POST", "datastores", name, "rows", row, "erase")
            .header("Cellar-Request-Id", UUID.randomUUID().toString())
            .effect(ApiRequest.Effect.IDEMPOTENT),
        reply -> reply.json().tree().path("versions").asLong());
  }

  /** Erases the next rows of a shard key. The answer has {@code versions} and {@code next}. */
  public CompletableFuture<JsonNode> eraseSome(String shardKey, String id, @Nullable String after) {
    ApiRequest request =
        ApiRequest.of("POST", "datastores", name, "keys", shardKey, "erase")
            .query("limit", Limits.MAX_PAGE_SIZE)
            .header("Cellar-Request-Id", id)
            .effect(ApiRequest.Effect.IDEMPOTENT);
    return engine.request(
        CallMode.WAITS,
        new Target(name, shardKey, Consistency.STRONG),
        after == null ? request : request.query("after", after),
        reply -> reply.json().tree());
  }

  public static boolean writes(List<OperationRequest> operations) {
    return operations.stream().anyMatch(OperationRequest::writes);
  }

  /** The request for operations that each stand alone. */
  ApiRequest batchRequest(List<OperationRequest> operations, Consistency consistency) {
    return OperationRequest.batch(name, operations, false, consistency).query("r", r).query("w", w);
  }

  private ApiRequest search(String verb, Json body) {
    return ApiRequest.of("POST", "datastores", name, verb)
        .query("r", r)
        .body(body)
        .effect(Effect.NONE)
        .holdTime(SEARCH_TIME);
  }

  private PagedCall<Cell> list(@Nullable String row, ApiRequest list, ScanOptions options) {
    int limit =
        row == null ? options.pageSize() : Math.min(options.pageSize(), Limits.MAX_PAGE_SIZE);
    return new PagedCall<>(
        engine,
        new Target(name, row, options.consistency()),
        after ->
            list.query("r", r)
                .query("limit", limit)
                .query("consistency", options.consistency().name().toLowerCase(Locale.ROOT))
                .query("from", options.from())
                .query("to", options.to())
                .query("asOf", options.asOf())
                .query("after", after),
        Reply::cells);
  }
}
