package dev.cellar.client;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import org.jspecify.annotations.Nullable;

/**
 * One version of a cell.
 *
 * @param position its place in its partition's order, and what {@link WriteOptions#ifMatch} takes
 * @param body the stored bytes; {@link Json#NULL} for a tombstone
 * @param deleted whether this is a tombstone, which only a history shows
 * @param expires when its lifetime ends. Null if it never does.
 */
public record Cell(
    String row,
    String column,
    long version,
    long position,
    Json body,
    boolean deleted,
    @Nullable Instant expires) {

  /** When it was written, by its shard's clock. */
  public Instant time() {
    return Instant.EPOCH.plus(position, ChronoUnit.MICROS);
  }
}
