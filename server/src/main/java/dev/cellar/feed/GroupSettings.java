package dev.cellar.feed;

import dev.cellar.cell.Bytes;
import dev.cellar.cell.Cell;
import dev.cellar.cell.Erasure;
import java.util.List;

/**
 * What users choose about a consumer group.
 *
 * @param from where it began, whatever rewinds have followed
 * @param columns sorted; empty for all
 */
public record GroupSettings(
    Start from, List<Bytes> columns, long visibilityMicros, int maxAttempts, boolean paused) {
  public static GroupSettings startingAt(Start from) {
    return new GroupSettings(from, List.of(), 30_000_000, 10, false);
  }

  GroupSettings withPaused(boolean changed) {
    return new GroupSettings(from, columns, visibilityMicros, maxAttempts, changed);
  }

  boolean wants(Cell cell) {
    return !Erasure.isRecord(cell) && (columns.isEmpty() || columns.contains(cell.key().column()));
  }
}
