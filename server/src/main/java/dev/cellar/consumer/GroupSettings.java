package dev.cellar.consumer;

import dev.cellar.feed.FeedStart;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Erasure;
import dev.cellar.util.Bytes;
import java.util.List;

/**
 * What users choose about a consumer group.
 *
 * @param from where it began, whatever rewinds have followed
 * @param columns sorted; empty for all
 */
public record GroupSettings(
    FeedStart from, List<Bytes> columns, long visibilityMicros, int maxAttempts, boolean paused) {
  public static GroupSettings startingAt(FeedStart from) {
    return new GroupSettings(from, List.of(), 30_000_000, 10, false);
  }

  GroupSettings withPaused(boolean changed) {
    return new GroupSettings(from, columns, visibilityMicros, maxAttempts, changed);
  }

  boolean wants(CellVersion cell) {
    return !Erasure.isRecord(cell) && (columns.isEmpty() || columns.contains(cell.key().column()));
  }
}
