package dev.cellar.client;

import dev.cellar.api.Units;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * A queue: first in, first out for each key, unless it is unordered. Its messages arrive as {@link
 * Change}s.
 */
public final class MessageQueue extends Subscription {
  /** {@code repeated} says that a message with this deduplication id had been sent already. */
  public record Sent(String id, boolean repeated) {}

  MessageQueue(CellarClient client, String name) {
    super(client, List.of("queues", name));
  }

  /** Creates the queue. If it exists, that is a conflict unless it has the same settings. */
  public GroupInfo create(GroupOptions options) {
    return client.call(repeatable("PUT", options.settings()), GroupInfo.class);
  }

  /** Sends a message without a key. All such messages form one order. */
  public Sent send(Json body) {
    return send(null, body, null);
  }

  public Sent send(String key, Json body) {
    return send(key, body, null);
  }

  /** For 24 hours, another message with the same key and deduplication id is dropped. */
  public Sent send(@Nullable String key, Json body, @Nullable String deduplicationId) {
    return send(key, body, deduplicationId, Duration.ZERO);
  }

  /** The same, but hidden for up to 30 days. It joins its key's order when it is due. */
  public Sent send(
      @Nullable String key, Json body, @Nullable String deduplicationId, Duration delay) {
    WriteOptions checked = WriteOptions.NONE.idempotencyKey(deduplicationId);
    return client.call(
        request("POST", "messages")
            .query("key", key)
            .query("delay", delayText(delay))
            .header("Idempotency-Key", checked.idempotencyKey())
            .header("Cellar-Request-Id", UUID.randomUUID().toString())
            .effect(ApiRequest.Effect.IDEMPOTENT)
            .body(body),
        Sent.class);
  }

  /**
   * Erases a key's messages for good, be they waiting, leased, delayed, held or dead. It says how
   * many stored versions went. After any failure some may be left, so call it again.
   */
  public long erase(String key) {
    ApiRequest erase =
        request("POST", "keys", key, "erase")
            .header("Cellar-Request-Id", UUID.randomUUID().toString())
            .effect(ApiRequest.Effect.IDEMPOTENT);
    return client.call(erase).tree().path("versions").asLong();
  }

  /** Null for none. */
  static @Nullable String delayText(Duration delay) {
    return delay.isZero() ? null : Units.millis(delay);
  }
}
