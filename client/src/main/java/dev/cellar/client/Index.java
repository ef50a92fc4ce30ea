package dev.cellar.client;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.api.ErrorCode;
import dev.cellar.client.ApiRequest.Effect;
import dev.cellar.client.internal.AttemptFailure;
import dev.cellar.client.internal.Futures;
import dev.cellar.client.internal.Members;
import dev.cellar.client.internal.engine.DatastoreCalls;
import dev.cellar.client.internal.engine.PagedCall;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One index of a datastore. Calls throw a {@link CellarException} if they fail. */
public final class Index {
  /** A node may wait this long for the index, or for shards that are slow to report on it. */
  private static final Duration NODE_WAIT = Duration.ofSeconds(8);

  private final CellarClient client;
  private final String datastore;
  private final String name;

  Index(CellarClient client, String datastore, String name) {
    this.client = client;
    this.datastore = datastore;
    this.name = name;
  }

  static Pages<IndexInfo> list(CellarClient client, String datastore) {
    ApiRequest request =
        ApiRequest.of("GET", "datastores", datastore, "indexes").holdTime(NODE_WAIT);
    return client.list(request, "indexes", json -> json.as(IndexInfo.class));
  }

  /**
   * Begins to build the index; queries are a conflict until it is {@link IndexInfo#ready}. If it
   * exists with the same definition, it only takes the new backfill rate.
   */
  public IndexInfo create(IndexOptions options) {
    return create(options, List.of());
  }

  /** The entries also hold these paths, which a {@link Find} can select without fetching cells. */
  public IndexInfo create(IndexOptions options, List<String> include) {
    return create(options, include, false);
  }

  /**
   * Begins to build an index that keeps two cells from having the same value. Null and missing
   * values do not count.
   */
  public IndexInfo createUnique(IndexOptions options) {
    return createUnique(options, List.of());
  }

  public IndexInfo createUnique(IndexOptions options, List<String> include) {
    return create(options, include, true);
  }

  public Uniqueness uniqueness() {
    return client.call(request("GET").holdTime(NODE_WAIT), Uniqueness.class);
  }

  private IndexInfo create(IndexOptions options, List<String> include, boolean unique) {
    Json definition =
        Members.NONE
            .with("column", options.column())
            .with("fields", options.fields())
            .with("partitioning", options.partitioning())
            .with("backfillRate", options.backfillRate())
            .with("unique", unique ? true : null)
            .with("include", include.isEmpty() ? null : include)
            .toJson();
    return client.call(request("PUT").body(definition).holdTime(NODE_WAIT), IndexInfo.class);
  }

  /** The paths that the entries hold besides the index's fields. */
  public List<String> included() {
    JsonNode paths = client.call(request("GET").holdTime(NODE_WAIT)).tree().path("include");
    return paths.valueStream().map(JsonNode::asText).toList();
  }

  public IndexInfo describe() {
    return client.call(request("GET").holdTime(NODE_WAIT), IndexInfo.class);
  }

  /**
   * Waits for the backfill however long it takes, and shows the listener how far it is. It throws
   * {@link UniqueViolationException} if the index could not be made unique.
   */
  public IndexInfo awaitReady(Consumer<IndexInfo> listener) throws InterruptedException {
    for (long pause = 20; ; pause = Math.min(1000, pause + pause / 4)) {
      IndexInfo info = describe();
      if (info.ready()) {
        return info;
      }
      if (info.state().equals("failed")) {
        String detail =
            "the index '%s' enforces nothing, since %s; put that right, drop the index and create it again"
                .formatted(name, uniqueness().failure());
        throw AttemptFailure.of(ErrorCode.UNIQUE_VIOLATION, detail).toException(false);
      }
      listener.accept(info);
      Thread.sleep(pause);
    }
  }

  public void drop() {
    CellarClient.drop(() -> client.call(request("DELETE")));
  }

  /** The live cells that match, in the order of the index. */
  public Pages<Cell> query(Query query) {
    return new Pages<>(listing(query));
  }

  /** One page of a query. {@code after} is the previous page's {@code next}, or null. */
  public CompletableFuture<Page<Cell>> queryAsync(Query query, @Nullable String after) {
    return Futures.started(() -> listing(query).pageAsync(after));
  }

  /** Compares the index with its datastore, a page with each step of the iteration. */
  public Pages<IndexCheck> verify() {
    return new Pages<>(after -> {
      Json page =
          client.call(
              request("GET", "verify").query("after", after).holdTime(Duration.ofMinutes(1)));
      return new Page<>(List.of(page.as(IndexCheck.class)), page.tree().path("next").textValue());
    });
  }

  private PagedCall<Cell> listing(Query query) {
    ApiRequest request = request("POST", "query").effect(Effect.NONE);
    return new DatastoreCalls(client.engine, datastore, null, null)
        .query(after -> request.body(query.toJson(after)));
  }

  private ApiRequest request(String method, String... more) {
    return ApiRequest.of(
        method,
        Stream.concat(Stream.of("datastores", datastore, "indexes", name), Stream.of(more))
            .toArray(String[]::new));
  }
}
