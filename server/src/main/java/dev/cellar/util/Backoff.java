package dev.cellar.util;

import org.jspecify.annotations.Nullable;

/**
 * Exponential back-off over one run of failures: how long to wait before the next try, and when the
 * failures deserve a warning. Not thread-safe.
 */
public final class Backoff {
  private static final long WARN_EVERY_MILLIS = 60_000;

  private final long firstMillis;
  private final long longestMillis;
  private int failures;
  private @Nullable Long warnAtNanos;

  public Backoff(long firstMillis, long longestMillis) {
    this.firstMillis = firstMillis;
    this.longestMillis = longestMillis;
  }

  /** The wait after so many failures in a row, in the unit of the bounds. It is 0 after none. */
  public static long delay(long first, long longest, int failures) {
    return failures <= 0
        ? 0
        : (long) Math.min((double) longest, Math.scalb((double) first, failures - 1));
  }

  /** Counts a failure, and returns the milliseconds to wait before the next try. */
  public long failed() {
    failures = Math.min(failures + 1, Long.SIZE);
    return delay(firstMillis, longestMillis, failures);
  }

  /**
   * Whether to log this failure. Those of the first {@code quietMillis} are not, since elections
   * and restarts cause them all the time. After that, one a minute is.
   */
  public boolean warningDue(long quietMillis, long nowNanos) {
    if (warnAtNanos == null) {
      warnAtNanos = nowNanos + quietMillis * 1_000_000;
    }
    boolean due = nowNanos - warnAtNanos >= 0;
    if (due) {
      warnAtNanos = nowNanos + WARN_EVERY_MILLIS * 1_000_000;
    }
    return due;
  }

  /** Ends the run of failures. */
  public void succeeded() {
    failures = 0;
    warnAtNanos = null;
  }
}
