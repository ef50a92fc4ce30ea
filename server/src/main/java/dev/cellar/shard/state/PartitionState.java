package dev.cellar.shard.state;

import dev.cellar.model.CellVersion;
import dev.cellar.model.IndexEntries;
import dev.cellar.model.IndexEntry;
import dev.cellar.model.TokenRange;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A shard's own record of one partition. This, not the catalog's map, decides who owns a token.
 *
 * @param ancestors the partitions that it was split from on this shard, oldest first; their rows
 *     within its range are its own
 * @param transfer the move that it is, or was last, part of
 * @param intents what unfinished transactions have prepared in it, oldest first
 */
public record PartitionState(
    long id,
    TokenRange range,
    List<Segment> ancestors,
    Status status,
    Transfer transfer,
    Extent extent,
    Map<String, PartitionNote> notes,
    List<Intent> intents) {

  /** Format 1 had no intents. */
  public PartitionState {
    intents = Objects.requireNonNullElse(intents, List.of());
  }

  /** Whether the shard serves it. */
  public enum Status {
    OWNED,
    /** Owned, but strong requests wait while it is handed to another shard. */
    FENCED,
    /** A copy is arriving, unseen by clients. */
    STAGING,
    /** No longer this shard's. Its rows are being deleted. */
    RELEASED
  }

  /** The rows filed under one partition id, the last of them at or before a position. */
  public record Segment(long partition, long lastPosition) {}

  /**
   * A partition's part in a move.
   *
   * @param to the shard that it is leaving for, or null if it is arriving or has arrived
   */
  public record Transfer(long move, @Nullable String to) {
    public static final Transfer NONE = new Transfer(0, null);
  }

  /**
   * Running totals of what was written and purged.
   *
   * @param lastPosition no cell is later; while staging, how far the copy has got
   * @param latestExpiry the latest time at which any cell written to it expires, or 0
   * @param purgedThrough changes up to this position may be missing
   * @param purgedVersion the highest version of any cell that was purged whole, or in an index, of
   *     any removal
   * @param hidingThrough a version that expired at or before this time also hides all older ones,
   *     as every expired version did under format 1
   */
  public record Extent(
      long lastPosition,
      long bytes,
      long latestExpiry,
      long purgedThrough,
      long purgedVersion,
      long hidingThrough) {
    /** As format 1 left a partition: its rule holds until a leader has fixed the time. */
    public static final long HIDING_UNFIXED = 0;

    /** Before any expiry. */
    public static final long HIDING_NONE = 1;

    public static final Extent EMPTY = new Extent(0, 0, 0, 0, 0, HIDING_NONE);

    /** The latest expiry that hides older versions at a given time. */
    public long hidingUpTo(long now) {
      return hidingThrough == HIDING_UNFIXED ? now : Math.min(now, hidingThrough);
    }

    Extent adding(CellVersion cell) {
      // A transaction's version can have expired by the time that it is applied.
      long expires = cell.expires() == 0 ? 0 : Math.max(cell.expires(), cell.position());
      long expiry = Math.max(latestExpiry, expires);
      return new Extent(
          cell.position(),
          bytes + cell.weight(),
          expiry,
          purgedThrough,
          purgedVersion,
          hidingThrough);
    }

    Extent adding(IndexEntries entries) {
      long size = bytes;
      long expiry = latestExpiry;
      long removed = purgedVersion;
      for (IndexEntry entry : entries.list()) {
        size += entry.growth();
        expiry = Math.max(expiry, entry.dead() ? 0 : entry.expires());
        removed = Math.max(removed, entry.dead() ? entry.version() : 0);
      }
      return new Extent(
          lastPosition, Math.max(0, size), expiry, purgedThrough, removed, hidingThrough);
    }

    Extent removing(long removedBytes, long through, long version) {
      return new Extent(
          lastPosition,
          Math.max(0, bytes - removedBytes),
          latestExpiry,
          Math.max(purgedThrough, through),
          Math.max(purgedVersion, version),
          hidingThrough);
    }

    public Extent reaching(long position) {
      return new Extent(position, bytes, latestExpiry, purgedThrough, purgedVersion, hidingThrough);
    }

    public Extent weighing(long newBytes) {
      return new Extent(
          lastPosition, newBytes, latestExpiry, purgedThrough, purgedVersion, hidingThrough);
    }

    public Extent hiding(long through) {
      return new Extent(lastPosition, bytes, latestExpiry, purgedThrough, purgedVersion, through);
    }
  }

  public static PartitionState empty(long id, TokenRange range) {
    return new PartitionState(
        id, range, List.of(), Status.OWNED, Transfer.NONE, Extent.EMPTY, Map.of(), List.of());
  }

  /** Where its changes are filed, oldest first. */
  public List<Segment> segments() {
    return Stream.concat(ancestors.stream(), Stream.of(new Segment(id, extent.lastPosition)))
        .toList();
  }

  /** Whether a move away has begun. Splits and purges wait until it ends. */
  public boolean leaving() {
    return transfer.to != null;
  }

  /** Whether this shard answers for its tokens. */
  public boolean owned() {
    return status == Status.OWNED || status == Status.FENCED;
  }

  /** Whether it is owned and no move has begun. */
  public boolean settled() {
    return status == Status.OWNED && !leaving();
  }

  /** Purging may remove changes up to this position, and no later ones. */
  public long lowestHold() {
    return notes.values().stream().mapToLong(PartitionNote::hold).min().orElse(Long.MAX_VALUE);
  }

  /**
   * A version that expires after this time may have been replaced by a change which some reader has
   * yet to get together with it.
   */
  public long lowestPredecessorHold() {
    return notes.values().stream()
        .filter(note -> note.predecessors() && note.hold() < extent.lastPosition)
        .mapToLong(PartitionNote::hold)
        .min()
        .orElse(Long.MAX_VALUE);
  }

  /** A piece of it under a new id, with no rows rewritten. */
  public PartitionState child(long childId, TokenRange childRange, long bytes) {
    List<Segment> lineage = segments();
    if (extent.lastPosition == (ancestors.isEmpty() ? 0 : ancestors.getLast().lastPosition)) {
      lineage = ancestors; // Nothing is filed under this id.
    }
    List<Intent> own =
        intents.stream()
            .map(it -> it.within(childRange))
            .filter(it -> !it.locks().isEmpty())
            .toList();
    return new PartitionState(
        childId, childRange, lineage, status, Transfer.NONE, extent.weighing(bytes), notes, own);
  }

  /** A partition that leaves keeps its notes and intents until it is swept: it may come back. */
  public PartitionState in(Status newStatus, Transfer newTransfer) {
    boolean gone = newStatus == Status.RELEASED && newTransfer.to == null;
    return new PartitionState(
        id,
        range,
        ancestors,
        newStatus,
        newTransfer,
        extent,
        gone ? Map.of() : notes,
        gone ? List.of() : intents);
  }

  public PartitionState with(Extent changed) {
    return new PartitionState(id, range, ancestors, status, transfer, changed, notes, intents);
  }

  public PartitionState with(Map<String, PartitionNote> changed) {
    return new PartitionState(id, range, ancestors, status, transfer, extent, changed, intents);
  }

  public PartitionState withIntents(List<Intent> changed) {
    return new PartitionState(id, range, ancestors, status, transfer, extent, notes, changed);
  }

  public long intentBytes() {
    return intents.stream().mapToLong(Intent::bytes).sum();
  }
}
