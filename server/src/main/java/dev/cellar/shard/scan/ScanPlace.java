package dev.cellar.shard.scan;

import dev.cellar.model.CellKey;
import dev.cellar.model.KeyRange;
import dev.cellar.util.Bytes;
import org.jspecify.annotations.Nullable;

/**
 * What a scan has left to do. The names of the components are part of the format, since cursors
 * hold them.
 *
 * @param stored null unless some cells at the start of the range have been given already
 */
public record ScanPlace(KeyRange rest, @Nullable Stored stored) {
  /**
   * How far a walk in stored order has come. Of the tokens before {@code end}, only those cells are
   * left whose versions at the scan's snapshot have positions {@code below} this one.
   */
  public record Stored(@Nullable Bytes end, long below) {
    @Nullable CellKey endKey() {
      return end == null ? null : CellKey.first(end);
    }
  }

  public static ScanPlace at(KeyRange range) {
    return new ScanPlace(range, null);
  }

  /** The same with less left, or null if nothing is. */
  @Nullable ScanPlace narrowedTo(KeyRange left) {
    if (left.isEmpty()) {
      return null;
    }
    boolean within = stored != null && !left.endingBefore(stored.endKey()).isEmpty();
    return new ScanPlace(left, within ? stored : null);
  }

  /** What is left once all of a range at its start, or at its end, has been read. */
  @Nullable ScanPlace beyond(KeyRange read, boolean descending) {
    if (descending) {
      return narrowedTo(rest.endingBefore(read.from()));
    }
    return read.to() == null ? null : narrowedTo(rest.startingAt(read.to()));
  }
}
