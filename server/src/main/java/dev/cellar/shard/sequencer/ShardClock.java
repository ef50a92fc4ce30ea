package dev.cellar.shard.sequencer;

import dev.cellar.catalog.NodeClock;

/** Gives a leader the shard's next time: the wall clock if trusted, else monotonic time alone. */
public final class ShardClock {
  private final NodeClock node;

  /** Added to the monotonic clock, it gives the shard's time while the wall clock is distrusted. */
  private volatile long offset;

  /**
   * {@code estimate} is the committed clock plus the time since it was applied, or 0 if none is.
   */
  public ShardClock(NodeClock node, long estimate) {
    this.node = node;
    offset = (estimate == 0 ? node.micros() : estimate) - node.monotonicMicros();
  }

  /** The time now, and never less than {@code committed}. */
  public long after(long committed) {
    long monotonic = node.monotonicMicros();
    if (!node.trusted()) {
      return Math.max(committed, monotonic + offset);
    }
    long now = node.micros();
    offset = now - node.monotonicMicros();
    return Math.max(committed, now);
  }
}
