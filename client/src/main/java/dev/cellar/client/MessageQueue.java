package dev.cellar.client;

import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** A queue: first in, first out for each key. Its messages arrive as {@link Change}s. */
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
    WriteOptions checked = WriteOptions.NONE.idempotencyKey(deduplicationId);
    return client.call(
        request("POST", "messages")
            .query("key", key)
            .header("Idempotency-Key", checked.idempotencyKey())
            .header("Cellar-Request-Id", UUID.randomUUID().toString())
            .effect(ApiRequest.Effect.IDEMPOTENT)
            .body(body),
        Sent.class);
  }
}
