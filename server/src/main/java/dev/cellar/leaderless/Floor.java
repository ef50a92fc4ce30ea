package dev.cellar.leaderless;

import dev.cellar.cell.Cell;
import java.util.List;

/**
 * How far a partition has been purged. When a floor is set, all replicas hold the same versions at
 * and below it and take no others, so each removes the same ones.
 *
 * @param keep how many of a cell's versions at or below the floor stay; 0 for all
 */
record Floor(long version, int keep) {
  static final Floor NONE = new Floor(0, 0);

  /** The version through which a cell is purged, or 0, given its versions in rising order. */
  long cutoff(List<Cell> versions) {
    List<Cell> below = versions.stream().filter(cell -> cell.version() <= this.version).toList();
    long surplus =
        keep == 0 || below.size() <= keep ? 0 : below.get(below.size() - keep - 1).version();
    return below.stream()
        .filter(cell -> !cell.liveAt(version))
        .mapToLong(Cell::version)
        .reduce(surplus, Math::max);
  }

  /** The lowest floor under which this version could cause something to be purged. */
  static long dueAt(Cell cell, int keep) {
    if (cell.deleted() || keep > 0) {
      return cell.version();
    }
    return cell.expires() == 0 ? Long.MAX_VALUE : Math.max(cell.version(), cell.expires());
  }
}
