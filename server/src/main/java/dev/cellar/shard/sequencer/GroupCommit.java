package dev.cellar.shard.sequencer;

/**
 * Decides how long the sequencer lets operations gather. Callers that were just answered mostly
 * come straight back, and one entry for them and those that were waiting costs half as much as two.
 * So it waits for them, but no longer than a commit takes, and seldom where they do not come.
 *
 * <p>A lone caller never waits.
 */
final class GroupCommit {
  private static final long MOST_NANOS = 5_000_000;

  /** After a wait in vain, this many batches go without one. */
  private static final int REST = 8;

  private int expected;
  private int waitedFor;
  private long untilNanos;
  private int resting;

  /** Takes a batch of so many operations that is about to be answered. */
  synchronized void settled(int answered, int waiting, long tookNanos, long nowNanos) {
    resting = Math.max(0, resting - 1);
    // The slowest callers are not worth waiting for.
    waitedFor = resting > 0 || answered + waiting < 3 ? 0 : answered - answered / 4;
    expected = waiting + waitedFor;
    untilNanos = nowNanos + Math.min(tookNanos, MOST_NANOS);
  }

  /** Whether so many waiting operations need not wait for more. */
  synchronized boolean enough(int waiting) {
    return waitedFor == 0 || waiting >= expected;
  }

  /** How much longer to wait. After 0, the next batch must be proposed. */
  synchronized long nanosLeft(int waiting, long nowNanos) {
    if (!enough(waiting)) {
      if (untilNanos - nowNanos > 0) {
        return untilNanos - nowNanos;
      }
      if (expected - waiting > waitedFor / 2) {
        resting = REST;
      }
    }
    waitedFor = 0;
    return 0;
  }
}
