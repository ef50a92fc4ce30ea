package dev.cellar.routing;

import dev.cellar.catalog.NodeClock;
import dev.cellar.error.ProblemException;

/**
 * Keeps a write that has sat in a frozen node from outliving its request id. A write that is
 * already inside carries the time that {@link #admit} gave it. One that is still in a socket has no
 * such time, so after a long pause all are refused until those have drained.
 */
public final class PauseGuard {
  private static final long TICK_MILLIS = 500;
  private static final long PAUSE_MICROS = 20_000_000;
  private static final long DRAIN_MICROS = 5_000_000;

  private final NodeClock clock;
  private volatile long lastTick;
  private volatile long drainLeft;

  public PauseGuard(NodeClock clock) {
    this.clock = clock;
    lastTick = clock.monotonicMicros();
  }

  /** Notes that the node is running, and returns the milliseconds until it should again. */
  public long tick() {
    long now = clock.monotonicMicros();
    long gap = now - lastTick;
    // Nothing drains during a shorter pause either.
    drainLeft =
        gap > PAUSE_MICROS
            ? DRAIN_MICROS
            : Math.max(0, drainLeft - Math.min(gap, 2000 * TICK_MILLIS));
    lastTick = now;
    return TICK_MILLIS;
  }

  /**
   * The cluster's time, for {@link MaxAgeCheck}. It throws if the write may be much older than
   * that.
   */
  public long admit() {
    long time = clock.agreedMicros();
    if (clock.monotonicMicros() - lastTick > PAUSE_MICROS || drainLeft > 0) {
      throw ProblemException.unavailable(
          "this node has just woken from a long pause, and cannot tell how old the write is");
    }
    return time;
  }
}
