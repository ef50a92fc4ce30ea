package dev.cellar.model;

import dev.cellar.util.Bytes;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One immutable version of a cell.
 *
 * @param partition the partition that it is filed under on this shard
 * @param position microseconds since the epoch, strictly increasing within a partition
 * @param time when it counts as written, for reads of a past moment. It is never after the
 *     position, and never before the time of an earlier version of the cell. The cells of one
 *     atomic batch share one.
 * @param replaces the position of the version that was live when this one was written, {@link
 *     #NOTHING} if none was, or {@link #UNRECORDED}
 * @param expires when it vanishes, or 0 for never
 * @param size the length of the body; 0 for a tombstone, since no JSON text is empty
 * @param body null for a tombstone, and for a large body that has not been loaded yet
 */
public record CellVersion(
    CellKey key,
    long version,
    long partition,
    long position,
    long time,
    long replaces,
    long expires,
    Lifetime.Source lifetimeSource,
    int size,
    @Nullable Bytes body) {
  /** The version is an insert. Deleted or expired versions may lie below it. */
  public static final long NOTHING = 0;

  /**
   * Format 1 wrote the version, or its datastore is leaderless, so nobody noted what it replaced.
   */
  public static final long UNRECORDED = -1;

  /** Roughly what a row costs beside its key and body. */
  private static final int OVERHEAD_BYTES = 64;

  /** A version with no record of what it replaced, or of who chose its lifetime. Not for copies. */
  public CellVersion(
      CellKey key,
      long version,
      long partition,
      long position,
      long expires,
      int size,
      @Nullable Bytes body) {
    this(
        key,
        version,
        partition,
        position,
        position,
        UNRECORDED,
        expires,
        Lifetime.Source.UNRECORDED,
        size,
        body);
  }

  /** The first cells that fit in so many bytes, and always at least one. */
  public static List<CellVersion> fitting(List<CellVersion> cells, long maxBytes) {
    long bytes = 0;
    for (int i = 0; i < cells.size(); i++) {
      bytes += cells.get(i).weight();
      if (bytes > maxBytes && i > 0) {
        return cells.subList(0, i);
      }
    }
    return cells;
  }

  /** False for what an {@link Erasure} leaves among the changes. */
  public boolean isVersion() {
    return version > 0;
  }

  /** A tombstone in this one's place. */
  public CellVersion asTombstone(long number) {
    return rewritten(number, null);
  }

  /** Another number and body in this one's place. */
  public CellVersion rewritten(long number, @Nullable Bytes other) {
    int length = other == null ? 0 : other.length();
    return new CellVersion(
        key, number, partition, position, time, replaces, expires, lifetimeSource, length, other);
  }

  /** With {@code replaces} worked out, if unrecorded, from versions of its cell, newest first. */
  public CellVersion replacingOneOf(List<CellVersion> history) {
    if (replaces != UNRECORDED) {
      return this;
    }
    long replaced =
        history.stream()
            .filter(it -> it.version < version && it.position < position)
            .findFirst()
            .map(it -> it.liveAt(position - 1) ? it.position : NOTHING)
            .orElse(version == 1 ? NOTHING : UNRECORDED);
    return new CellVersion(
        key, version, partition, position, time, replaced, expires, lifetimeSource, size, body);
  }

  public boolean deleted() {
    return size == 0;
  }

  public boolean expiredAt(long now) {
    return expires != 0 && expires <= now;
  }

  public boolean liveAt(long now) {
    return !deleted() && !expiredAt(now);
  }

  public boolean loaded() {
    return body != null || deleted();
  }

  /** The bytes that it counts for in partition sizes and in limits on batches and pages. */
  public int weight() {
    return OVERHEAD_BYTES
        + key.token().length()
        + key.row().length()
        + key.column().length()
        + size;
  }

  public CellVersion withBody(@Nullable Bytes changed) {
    return new CellVersion(
        key, version, partition, position, time, replaces, expires, lifetimeSource, size, changed);
  }

  public CellVersion filedUnder(long otherPartition) {
    return new CellVersion(
        key,
        version,
        otherPartition,
        position,
        time,
        replaces,
        expires,
        lifetimeSource,
        size,
        body);
  }
}
