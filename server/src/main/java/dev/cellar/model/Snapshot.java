package dev.cellar.model;

/**
 * The moment that a read shows. All pages of one listing share one. The names of the components are
 * part of the format, since cursors hold them.
 *
 * @param time versions up to this time count; 0 until a shard's clock has given it
 * @param now cells count as expired by this time; 0 until the snapshot is fixed
 * @param named whether a user chose the time, so that some versions may have been trimmed already
 */
public record Snapshot(long time, long now, boolean named) {
  /** The moment at which the read begins. */
  public static final Snapshot LATEST = new Snapshot(0, 0, false);

  /** No one moment: each shard shows what it has when it is asked. */
  public static final Snapshot NONE = new Snapshot(Long.MAX_VALUE, 0, false);

  /** A time that a user has named, or {@link #LATEST} for 0. */
  public static Snapshot asOf(long time) {
    return time == 0 ? LATEST : new Snapshot(time, 0, true);
  }

  /** Whether every read of it gives the same cells, apart from erasures. */
  public boolean fixed() {
    return now != 0;
  }

  /** This snapshot, with what it leaves open taken from the shards' clocks. */
  public Snapshot fixedAt(long clock, long expiredBy) {
    return fixed() ? this : new Snapshot(named ? time : clock, Math.max(time, expiredBy), named);
  }

  public boolean includes(CellVersion cell) {
    return cell.time() <= time;
  }
}
