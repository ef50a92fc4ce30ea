package dev.cellar.client;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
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
}
