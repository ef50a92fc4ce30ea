package dev.cellar.model;

import dev.cellar.util.Bytes;
import org.jspecify.annotations.Nullable;

/**
 * One immutable version of a cell.
 *
 * @param partition the partition that it is filed under on this shard
 * @param position microseconds since the epoch, strictly increasing within a partition
 * @param expires when it vanishes, or 0 for never
 * @param size the length of the body; 0 for a tombstone, since no JSON text is empty
 * @param body null for a tombstone, and for a large body that has not been loaded yet
 */
public record CellVersion(
    CellKey key,
    long version,
    long partition,
    long position,
    long expires,
    Lifetime.Source lifetimeSource,
    int size,
    @Nullable Bytes body) {
  /** Roughly what a row costs beside its key and body. */
  private static final int OVERHEAD_BYTES = 64;

  /** A version with no record of who chose its lifetime. Not for copying one that may have. */
  public CellVersion(
      CellKey key,
      long version,
      long partition,
      long position,
      long expires,
      int size,
      @Nullable Bytes body) {
    this(key, version, partition, position, expires, Lifetime.Source.UNRECORDED, size, body);
  }

  /** False for what an {@link Erasure} leaves among the changes. */
  public boolean isVersion() {
    return version > 0;
  }

  /** A tombstone in this one's place. */
  public CellVersion asTombstone(long number) {
    return new CellVersion(key, number, partition, position, expires, lifetimeSource, 0, null);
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
        key, version, partition, position, expires, lifetimeSource, size, changed);
  }

  public CellVersion filedUnder(long otherPartition) {
    return new CellVersion(
        key, version, otherPartition, position, expires, lifetimeSource, size, body);
  }
}
