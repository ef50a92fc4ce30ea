package dev.cellar.catalog;

import dev.cellar.util.Times;
import java.time.InstantSource;
import java.util.Optional;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * This node's time, and whether it can be believed. It follows the wall clock in small steps only.
 * Positions and expiry never go back, so one wild reading could expire every cell for good.
 */
public class NodeClock {
  public static final long TOLERANCE_MICROS = 2_000_000;

  private final InstantSource wall;
  private final LongSupplier monotonicNanos;

  /** Added to the monotonic clock, it gives the time. */
  private volatile long offset;

  private volatile long toMedian;
  private volatile boolean jumped;
  private volatile @Nullable Long skew;

  public NodeClock(InstantSource wall, LongSupplier monotonicNanos) {
    this.wall = wall;
    this.monotonicNanos = monotonicNanos;
    offset = wallMicros() - monotonicMicros();
  }

  /** Microseconds since the epoch, going on by the monotonic clock alone after a jump. */
  public long micros() {
    long monotonic = monotonicMicros();
    long reading = wallMicros();
    if (monotonicMicros() - monotonic > TOLERANCE_MICROS / 10) {
      return monotonicMicros() + offset; // A pause fell between the readings.
    }
    jumped = Math.abs(reading - monotonic - offset) > TOLERANCE_MICROS;
    if (jumped) {
      return monotonic + offset;
    }
    offset = reading - monotonic;
    return reading;
  }

  /** The median of the nodes' clocks, as last compared. Readings of different nodes agree. */
  public long agreedMicros() {
    return micros() + toMedian;
  }

  public long wallMicros() {
    return Times.micros(wall.instant());
  }

  public long monotonicMicros() {
    return monotonicNanos.getAsLong() / 1000;
  }

  /**
   * Takes how far the wall clock is from the median of {@code witnesses} nodes, itself included.
   */
  public void compared(long skewMicros, int witnesses) {
    skew = skewMicros;
    if (jumped && witnesses >= 3 && Math.abs(skewMicros) <= TOLERANCE_MICROS) {
      offset = wallMicros() - monotonicMicros(); // The others agree: the jump was a correction.
    }
    toMedian = wallMicros() - skewMicros - micros();
  }

  /** Whether the wall clock has been compared with the others', agrees, and has not jumped. */
  public boolean trusted() {
    return skew != null && warning().isEmpty();
  }

  public Optional<Warning> warning() {
    micros();
    Long measured = skew;
    String detail;
    if (jumped) {
      detail = "the wall clock jumped; set it right, or restart the node if it is right now";
    } else if (measured != null && Math.abs(measured) > TOLERANCE_MICROS) {
      detail = "the wall clock is " + Math.abs(measured) / 1_000_000 + " s from the other nodes'";
    } else {
      return Optional.empty();
    }
    return Optional.of(new Warning("clock-skew", detail));
  }
}
