package dev.cellar.client;

import dev.cellar.api.Limits;
import dev.cellar.api.Units;
import dev.cellar.client.internal.Reply;
import dev.cellar.client.internal.RequestWriter;
import dev.cellar.client.internal.engine.DatastoreCalls;
import dev.cellar.client.internal.engine.PagedCall;
import java.time.Duration;
import java.util.List;
import java.util.function.UnaryOperator;

/**
 * A datastore's changes, in order within each partition. The caller keeps the cursor. One that
 * retention has overtaken fails with the code {@code purged}.
 */
public final class ChangeFeed {
  private static final int PAGE_SIZE = Limits.MAX_SCAN_PAGE_SIZE;

  private final CellarClient client;
  private final String datastore;
  private final ApiRequest changes;
  private final ApiRequest changesAfter;

  ChangeFeed(CellarClient client, String datastore) {
    this(client, datastore, UnaryOperator.identity());
  }

  private ChangeFeed(CellarClient client, String datastore, UnaryOperator<ApiRequest> options) {
    this.client = client;
    this.datastore = datastore;
    changes = options.apply(ApiRequest.of("GET", "datastores", datastore, "changes"));
    // In a body, a cursor of any length gets through proxies.
    changesAfter =
        options.apply(
            ApiRequest.of("POST", "datastores", datastore, "changes")
                .effect(ApiRequest.Effect.NONE));
  }

  /** The same feed, where each change has the body that it replaced, unless that is gone. */
  public ChangeFeed withPrevious() {
    return new ChangeFeed(client, datastore, request -> request.query("previous", "true"));
  }

  /** The first page, of up to 10,000 changes. It does not wait. */
  public ChangePage read(From from, int limit) {
    return read(first(from, limit));
  }

  /** The page after a cursor. While there is none, it waits: 60 seconds at most. */
  public ChangePage readAfter(String cursor, int limit, Duration wait) {
    return read(after(cursor, limit).query("wait", Units.millis(wait)).holdTime(wait));
  }

  /** The pages up to the first that has caught up. Iterating them fetches ahead. */
  public Pages<ChangePage> readAll(From from) {
    return catchUp(first(from, PAGE_SIZE));
  }

  /** The same, from a cursor. */
  public Pages<ChangePage> readAllAfter(String cursor) {
    return catchUp(after(cursor, PAGE_SIZE));
  }

  private ChangePage read(ApiRequest request) {
    return client.engine.await(PagedCall.packed(request), Reply::changes);
  }

  private Pages<ChangePage> catchUp(ApiRequest start) {
    return new Pages<>(
        new PagedCall<ChangePage>(
            client.engine,
            DatastoreCalls.leaderOf(datastore),
            cursor -> cursor == null ? start : after(cursor, PAGE_SIZE),
            reply -> {
              ChangePage page = reply.changes();
              return new Page<>(List.of(page), page.caughtUp() ? null : page.cursor());
            }));
  }

  private ApiRequest first(From from, int limit) {
    return changes.query("from", from.text()).query("limit", limit);
  }

  private ApiRequest after(String cursor, int limit) {
    Json body = new RequestWriter(256).open('{').field("cursor", cursor).close('}').toJson();
    return changesAfter.body(body).query("limit", limit);
  }
}
