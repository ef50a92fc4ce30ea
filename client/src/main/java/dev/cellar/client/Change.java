package dev.cellar.client;

import java.io.IOException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A put, patch or delete as consumers see it, or a message of a queue.
 *
 * @param id the same on every delivery
 * @param row for a message its key, which is empty if it has none
 * @param column empty for a message
 * @param body the whole value, after a patch too; {@link Json#NULL} for a delete
 * @param attempt counts a group's deliveries from 1; it is 0 in the feed
 * @param error for a dead letter, why it last failed
 */
public record Change(
    String id,
    String row,
    String column,
    long version,
    long position,
    Json body,
    boolean deleted,
    @Nullable Instant expires,
    int attempt,
    @Nullable String error) {
  /** When it was written, by its shard's clock. */
  public Instant time() {
    return Instant.EPOCH.plus(position, ChronoUnit.MICROS);
  }

  static Change read(ReplyParser wire) throws IOException {
    Map<String, String> texts = new HashMap<>();
    Map<String, Long> numbers = new HashMap<>();
    Json body = Json.NULL;
    boolean deleted = false;
    for (String field = wire.nextField(); field != null; field = wire.nextField()) {
      switch (field) {
        case "id", "row", "column", "expires", "error" -> texts.put(field, wire.text());
        case "key" -> texts.put("row", Objects.requireNonNullElse(wire.textOrNull(), ""));
        case "version", "position", "attempt" -> numbers.put(field, wire.number());
        case "body" -> body = wire.raw();
        case "deleted" -> deleted = wire.flag();
        default -> wire.skip();
      }
    }
    String expires = texts.get("expires");
    return new Change(
        texts.getOrDefault("id", ""),
        texts.getOrDefault("row", ""),
        texts.getOrDefault("column", ""),
        numbers.getOrDefault("version", 0L),
        numbers.getOrDefault("position", 0L),
        body,
        deleted,
        expires == null ? null : Instant.parse(expires),
        numbers.getOrDefault("attempt", 0L).intValue(),
        texts.get("error"));
  }
}
