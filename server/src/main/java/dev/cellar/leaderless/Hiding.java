package dev.cellar.leaderless;

import dev.cellar.cell.Cell;
import dev.cellar.cell.Lifetime;

/**
 * Format 1's rule, under which a version that expires hides all older ones of its cell. It holds
 * for that format's versions, up to the time when the cluster left it.
 *
 * @param through that time, or 0 if it is not fixed or the datastore is younger
 */
record Hiding(long through) {
  /** The latest expiry that hides, at this time. */
  long limit(long now) {
    return through == 0 ? now : Math.min(now, through);
  }

  boolean hides(Cell cell, long now) {
    return cell.lifetimeSource() == Lifetime.Source.UNRECORDED && cell.expiredAt(limit(now));
  }

  /** The cell, marked as hiding nothing if that is so, for a datastore with another time. */
  Cell settled(Cell cell) {
    return through == 0
            || cell.expires() <= through
            || cell.lifetimeSource() != Lifetime.Source.UNRECORDED
        ? cell
        : new Cell(
            cell.key(),
            cell.version(),
            cell.partition(),
            cell.position(),
            cell.expires(),
            Lifetime.Source.WRITE,
            cell.size(),
            cell.body());
  }
}
