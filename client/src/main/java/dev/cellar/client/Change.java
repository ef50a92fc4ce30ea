package dev.cellar.client;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A put, patch or delete as consumers see it, or a message of a queue.
 *
 * @param id the same on every delivery
 * @param op what it did to its cell; {@code INSERT} for a message
 * @param row for a message its key, which is empty if it has none
 * @param column empty for a message
 * @param time when it was written. The cells of one transaction or atomic batch share it, and a
 *     message has that of its position.
 * @param body the whole value, after a patch too; {@link Json#NULL} for a delete
 * @param previous the body that it replaced, if that was asked for; null for an insert
 * @param previousUnavailable whether that body was asked for, but has been purged or erased
 * @param attempt counts a group's deliveries from 1; it is 0 in the feed
 * @param error for a dead letter, why it last failed
 */
public record Change(
    String id,
    Op op,
    String row,
    String column,
    long version,
    long position,
    Instant time,
    Json body,
    boolean deleted,
    @Nullable Json previous,
    boolean previousUnavailable,
    @Nullable Instant expires,
    int attempt,
    @Nullable String error) {
  /** A write to a cell that is absent, deleted or expired is an insert. */
  public enum Op {
    INSERT,
    UPDATE,
    DELETE
  }
}
