package dev.cellar.leaderless.replica;

import dev.cellar.leaderless.ErasedRows;
import dev.cellar.model.CellVersion;
import java.util.List;

/**
 * How far a partition has been purged. When a floor is set, all replicas hold the same versions at
 * and below it and take no others, so each removes the same ones.
 *
 * @param keep how many of a cell's versions at or below the floor stay; 0 for all
 * @param hidingThrough see {@link Format1Hiding}
 */
public record PurgeFloor(long version, int keep, long hidingThrough) {
  public static final PurgeFloor NONE = new PurgeFloor(0, 0, 0);

  /** What purging does to a version. */
  enum Fate {
    KEEP,
    /** It has expired, and stays without its body so that no older version takes its place. */
    EMPTY,
    REMOVE
  }

  Format1Hiding hiding() {
    return new Format1Hiding(hidingThrough);
  }

  /** The version through which a cell is purged, or 0, given its versions in rising order. */
  long cutoff(List<CellVersion> versions) {
    List<CellVersion> below =
        versions.stream().filter(cell -> cell.version() <= this.version).toList();
    long surplus =
        keep == 0 || below.size() <= keep ? 0 : below.get(below.size() - keep - 1).version();
    return below.stream()
        .filter(cell -> isDelete(cell) || hiding().hides(cell, version))
        .mapToLong(CellVersion::version)
        .reduce(surplus, Math::max);
  }

  /** {@code onKept} says that the version before this one is kept as it is. */
  Fate fate(CellVersion cell, long cutoff, boolean onKept) {
    if (cell.version() <= cutoff) {
      return Fate.REMOVE;
    }
    if (cell.version() > version || !cell.expiredAt(version)) {
      return Fate.KEEP;
    }
    return onKept ? Fate.EMPTY : Fate.REMOVE;
  }

  /** The lowest floor under which this version could cause something to be purged. */
  static long dueAt(CellVersion cell, int keep) {
    if (isDelete(cell) || keep > 0) {
      return cell.version();
    }
    return cell.expires() == 0 || cell.deleted()
        ? Long.MAX_VALUE
        : Math.max(cell.version(), cell.expires());
  }

  /** Neither an emptied version nor the record of an erasure is one. */
  private static boolean isDelete(CellVersion cell) {
    return cell.deleted() && cell.expires() == 0 && !ErasedRows.isRecord(cell);
  }
}
