package dev.cellar.client;

import dev.cellar.api.Units;
import dev.cellar.client.internal.ReplyReaders;
import java.time.Duration;
import java.util.Map;

/**
 * A datastore's changes, in order within each partition. The caller keeps the cursor. One that
 * retention has overtaken fails with the code {@code purged}.
 */
public final class ChangeFeed {
  private final CellarClient client;
  private final ApiRequest changes;
  private final ApiRequest changesAfter;

  ChangeFeed(CellarClient client, String datastore) {
    this.client = client;
    changes = ApiRequest.of("GET", "datastores", datastore, "changes");
    // In a body, a cursor of any length gets through proxies.
    changesAfter =
        ApiRequest.of("POST", "datastores", datastore, "changes").effect(ApiRequest.Effect.NONE);
  }

  /** The first page, of up to 1,000 changes. It does not wait. */
  public ChangePage read(From from, int limit) {
    return client.read(
        changes.query("from", from.text()).query("limit", limit), ReplyReaders::changePage);
  }

  /** The page after a cursor. While there is none, it waits: 60 seconds at most. */
  public ChangePage readAfter(String cursor, int limit, Duration wait) {
    return client.read(
        changesAfter
            .body(Json.from(Map.of("cursor", cursor)))
            .query("limit", limit)
            .query("wait", Units.millis(wait))
            .holdTime(wait),
        ReplyReaders::changePage);
  }
}
