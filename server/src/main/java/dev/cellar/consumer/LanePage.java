package dev.cellar.consumer;

import dev.cellar.model.TokenRange;
import dev.cellar.util.Bytes;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The lanes that are stored in one note, and the lease that holds them, if any. Its totals are
 * worked out once, so a poll does not look at the lanes of a page that it leaves alone.
 */
final class LanePage {
  static final LanePage EMPTY = new LanePage(null, List.of());

  private final @Nullable Lease lease;
  private final Map<KeyLane.Key, KeyLane> lanes;
  private final long bytes;
  private final long hold;
  private final long due;
  private final boolean stalled;
  private final @Nullable Bytes lowest;
  private final @Nullable Bytes highest;

  /** It leaves out the lanes that have finished. */
  LanePage(@Nullable Lease lease, Collection<KeyLane> given) {
    this.lease = lease;
    lanes = LinkedHashMap.newLinkedHashMap(given.size());
    long size = lease == null ? 0 : lease.bytes();
    long earliest = Long.MAX_VALUE;
    long wakes = Long.MAX_VALUE;
    boolean anyStalled = false;
    Bytes low = null;
    Bytes high = null;
    for (KeyLane lane : given) {
      if (!lane.finished()) {
        lanes.put(lane.key(), lane);
        size += lane.bytes();
        earliest = Math.min(earliest, lane.after());
        wakes = Math.min(wakes, lane.notBefore());
        anyStalled |= lane.stalled();
        low = low == null || lane.token().compareTo(low) < 0 ? lane.token() : low;
        high = high == null || lane.token().compareTo(high) > 0 ? lane.token() : high;
      }
    }
    bytes = size;
    hold = earliest;
    due = lease == null ? wakes : lease.deadline();
    stalled = anyStalled;
    lowest = low;
    highest = high;
  }

  @Nullable Lease lease() {
    return lease;
  }

  Collection<KeyLane> lanes() {
    return Collections.unmodifiableCollection(lanes.values());
  }

  @Nullable KeyLane get(KeyLane.Key key) {
    return lanes.get(key);
  }

  int size() {
    return lanes.size();
  }

  boolean isEmpty() {
    return lease == null && lanes.isEmpty();
  }

  /** At least the size of its note. */
  long bytes() {
    return bytes;
  }

  /** Its lanes owe nothing up to this position. */
  long hold() {
    return hold;
  }

  /** From when a poll has something to do with it, if ever. */
  long due() {
    return due;
  }

  boolean stalled() {
    return stalled;
  }

  /** With these lanes in the place of any with their keys. */
  LanePage with(Collection<KeyLane> changed) {
    Map<KeyLane.Key, KeyLane> all = new LinkedHashMap<>(lanes);
    changed.forEach(lane -> all.put(lane.key(), lane));
    return new LanePage(lease, all.values());
  }

  LanePage keeping(Predicate<KeyLane> kept) {
    return new LanePage(lease, lanes.values().stream().filter(kept).toList());
  }

  LanePage within(TokenRange range) {
    return lowest == null || highest == null || (range.contains(lowest) && range.contains(highest))
        ? this
        : keeping(lane -> range.contains(lane.token()));
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof LanePage page
        && Objects.equals(lease, page.lease)
        && lanes.equals(page.lanes);
  }

  @Override
  public int hashCode() {
    return Objects.hash(lease, lanes);
  }

  @Override
  public String toString() {
    return lease + " " + lanes.values();
  }
}
