package dev.cellar.leaderless.replica;

import static dev.cellar.leaderless.ReplicatedVersion.fingerprintOf;

import dev.cellar.model.CellVersion;
import dev.cellar.model.Lifetime;

/**
 * Format 1's rule, under which a version that expires hides all older ones of its cell. It holds
 * for that format's versions, up to the time when the cluster left it.
 *
 * @param through that time, or 0 if it is not fixed or the datastore is younger
 */
public record Format1Hiding(long through) {
  /** The latest expiry that hides, at this time. */
  long limit(long now) {
    return through == 0 ? now : Math.min(now, through);
  }

  boolean hides(CellVersion cell, long now) {
    return cell.lifetimeSource() == Lifetime.Source.UNRECORDED && cell.expiredAt(limit(now));
  }

  /** The cell, marked as hiding nothing if that is so, for a datastore with another time. */
  public CellVersion settled(CellVersion cell) {
    return through == 0
            || cell.expires() <= through
            || cell.lifetimeSource() != Lifetime.Source.UNRECORDED
        ? cell
        : new CellVersion(
            cell.key(),
            cell.version(),
            cell.partition(),
            fingerprintOf(cell),
            cell.time(),
            cell.replaces(),
            cell.expires(),
            Lifetime.Source.WRITE,
            cell.size(),
            cell.body());
  }
}
