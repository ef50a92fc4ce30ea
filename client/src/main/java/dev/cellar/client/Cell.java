package dev.cellar.client;

import dev.cellar.client.internal.ReplyReaders;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * One version of a cell.
 *
 * @param position its place in its partition's order, and what {@link WriteOptions#ifMatch} takes
 * @param body the stored bytes; {@link Json#NULL} for a tombstone
 * @param deleted whether this is a tombstone, which only a history shows
 * @param expires when its lifetime ends. Null if it never does.
 * @param time the moment from which reads of the past see it. The versions of one transaction or
 *     atomic batch share it.
 */
public record Cell(
    String row,
    String column,
    long version,
    long position,
    Json body,
    boolean deleted,
    @Nullable Instant expires,
    Instant time) {

  /** A version that was written alone, whose time is that of its position. */
  public Cell(
      String row,
      String column,
      long version,
      long position,
      Json body,
      boolean deleted,
      @Nullable Instant expires) {
    this(row, column, version, position, body, deleted, expires, ReplyReaders.timeOf(position));
  }
}
