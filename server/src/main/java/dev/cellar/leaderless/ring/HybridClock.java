package dev.cellar.leaderless.ring;

import com.dynatrace.hash4j.hashing.Hashing;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.NodeClock;
import dev.cellar.model.CellKey;
import dev.cellar.shard.sequencer.MaxAgeCheck;
import dev.cellar.util.Caches;
import java.util.HashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import java.util.stream.LongStream;

/**
 * A hybrid logical clock. A stamp is a time in microseconds whose last three digits are the node
 * that made it, which stays far below what JSON numbers hold exactly. The logical part counts in
 * milliseconds above the cell's highest stamp, so a busy cell does not push other cells ahead.
 */
public final class HybridClock {
  public static final int NODES = 1000;

  /** The year 2200. */
  private static final long LATEST_MICROS = 7_258_118_400_000_000L;

  private final LongSupplier own;
  private final LongSupplier agreed;
  private final Map<String, Long> offsets = new ConcurrentHashMap<>();
  private final AtomicLong heard = new AtomicLong();
  private final Map<Long, Long> issued = Caches.expiring(30);
  private volatile long correction;

  public HybridClock(LongSupplier own, LongSupplier agreed) {
    this.own = own;
    this.agreed = agreed;
  }

  /**
   * Refuses a write that was taken from its client so long ago that its receipt may have lapsed.
   */
  public void checkAge(long admitted) {
    MaxAgeCheck.check(admitted, agreed.getAsLong());
  }

  public long ownMicros() {
    return own.getAsLong();
  }

  /** This node's time or, where that is seconds from most others', theirs. */
  public long now() {
    return Math.min(LATEST_MICROS, own.getAsLong() + correction);
  }

  /** Takes another node's reading, made after {@code askedAt} on this node's own clock. */
  public void compare(String node, long theirs, long askedAt) {
    long mine = own.getAsLong();
    boolean close =
        theirs >= askedAt - NodeClock.TOLERANCE_MICROS
            && theirs <= mine + NodeClock.TOLERANCE_MICROS;
    if (close) {
      heard.accumulateAndGet(theirs, Math::max);
    }
    long offset = close ? 0 : theirs - mine;
    if (!Objects.equals(offsets.put(node, offset), offset)) {
      correct();
    }
  }

  public void retain(Set<String> nodes) {
    if (offsets.keySet().retainAll(nodes)) {
      correct();
    }
  }

  /** The time to stamp by: {@link #now}, or that of a node that is a little ahead. */
  public long time() {
    long now = now();
    long latest = heard.get();
    return latest <= now + NodeClock.TOLERANCE_MICROS ? Math.max(now, latest) : now;
  }

  /**
   * A stamp of this time, unless that is not above {@code above} and all that this node has given
   * the cell lately.
   */
  public long stamp(CellKey key, long time, long above, int node) {
    long tick = Math.max(time / NODES, above / NODES + 1);
    long cell =
        Hashing.xxh3_64()
            .hashStream()
            .putByteArray(key.row().array())
            .putBytes(key.column().array())
            .getAsLong();
    return issued.merge(cell, tick, (last, next) -> Math.max(last + 1, next)) * NODES + node;
  }

  /** Whether a stamp or time lies in a later millisecond than another. */
  public static boolean later(long stamp, long other) {
    return stamp / NODES > other / NODES;
  }

  /** A node's digits in stamps: its number, unless an older node's number ends the same. */
  public static int digitsOf(String node, Catalog catalog) {
    Set<Integer> taken = new HashSet<>();
    for (String id : catalog.nodes().keySet()) {
      int digits = Integer.parseInt(id.substring(1)) % NODES;
      while (taken.size() < NODES && !taken.add(digits)) {
        digits = (digits + 1) % NODES;
      }
      if (id.equals(node)) {
        return digits;
      }
    }
    return 0;
  }

  /** The lower median, since a time that is too early expires nothing. */
  private synchronized void correct() {
    long[] all =
        LongStream.concat(LongStream.of(0), offsets.values().stream().mapToLong(Long::longValue))
            .sorted()
            .toArray();
    correction = all[(all.length - 1) / 2];
  }
}
