package dev.cellar.shard.retention;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.sql.CellReader;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * Chooses the versions that one log entry takes away, within a number of rows and bytes. That keeps
 * the entry, and the transaction that deletes them, short.
 */
public final class PurgeCandidates {
  static final long MAX_BYTES = 64 << 20;

  private int rowsLeft;
  private long bytesLeft = MAX_BYTES;
  private boolean whole = true;

  public PurgeCandidates(int rows) {
    rowsLeft = rows;
  }

  /** False once a version has had to be left for a later entry. */
  public boolean whole() {
    return whole;
  }

  /** Whether there is room for the version, which is then counted. After one no, all are no. */
  public boolean take(CellVersion version) {
    whole &= rowsLeft > 0 && bytesLeft > 0;
    if (whole) {
      rowsLeft--;
      bytesLeft -= version.weight();
    }
    return whole;
  }

  /** The changes whose versions are above a number, by cell and in their order. */
  static Map<CellKey, List<CellVersion>> byCell(List<CellVersion> changes, long above) {
    return changes.stream()
        .filter(cell -> cell.version() > above)
        .collect(Collectors.groupingBy(CellVersion::key, LinkedHashMap::new, Collectors.toList()));
  }

  /**
   * Takes each cell's versions from the oldest up, as long as they are removable.
   *
   * @param windows how far to read in each cell. The limit is a guess that can be exceeded.
   */
  List<CellVersion> takeOldest(
      CellReader reader, List<CellReader.Window> windows, Predicate<CellVersion> removable)
      throws SQLException {
    List<CellVersion> taken = new ArrayList<>();
    Map<CellKey, List<CellVersion>> found = reader.oldest(windows);
    for (CellReader.Window window : windows) {
      List<CellVersion> oldest = found.getOrDefault(window.key(), List.of());
      for (int limit = window.limit();
          whole
              && oldest.size() == limit
              && limit <= rowsLeft
              && oldest.stream().allMatch(removable); ) {
        limit *= 4;
        oldest = reader.oldest(window.key(), window.through(), limit);
      }
      oldest.stream().takeWhile(cell -> removable.test(cell) && take(cell)).forEach(taken::add);
    }
    return taken;
  }
}
