package dev.cellar.shard.scan;

import dev.cellar.error.ProblemException;
import dev.cellar.sql.Database;
import dev.cellar.sql.LargeReads;
import dev.cellar.util.Deadline;
import dev.cellar.util.Environment;
import dev.cellar.util.Throttle;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.function.IntFunction;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/**
 * What all the long reads of one replica may take from gets and writes: a few connections and,
 * while writes are arriving, an eighth of the processors, in short steps.
 */
final class ScanBudget {
  static final int IDLE_ROWS = 32_768;
  static final int PACED_ROWS = 512;

  private static final int MAX_TURNS = 4;
  private static final double SHARE = 1.0 / 8;

  /** Writes count as arriving for this long after the last one. */
  private static final long QUIET_MILLIS = 250;

  /** Longer than a statement may take. */
  private static final long STEP_PATIENCE_MILLIS = 120_000;

  private final LongSupplier writes;
  private final double pacedNanosPerSecond;
  private final Semaphore turns;
  private final Semaphore pacedTurns;
  private final Throttle throttle = new Throttle(Environment.current().nanoTime());
  private long writesSeen;
  private Deadline seenLately = Deadline.inMillis(0);
  private Deadline pacedUntil = Deadline.inMillis(0);

  /** {@code writes} changes with each write that the replica applies. */
  ScanBudget(int processors, LongSupplier writes) {
    this.writes = writes;
    pacedNanosPerSecond = processors * SHARE * 1e9;
    turns = new Semaphore(Math.clamp(processors, 2, MAX_TURNS), true);
    pacedTurns = new Semaphore((int) Math.ceil(processors * SHARE), true);
  }

  /** Runs a step in its turn, and tells it how many rows it may read. It may be run twice. */
  <R> R run(IntFunction<R> step) {
    // Requests keep a turn at large bodies between steps, so no step may wait for one.
    return LargeReads.waitingOutside(() -> runOnce(step));
  }

  private <R> R runOnce(IntFunction<R> step) {
    if (!paced()) {
      return inTurn(turns, () -> onOwnThread(() -> step.apply(idleRows())));
    }
    return inTurn(pacedTurns, () -> inTurn(turns, () -> pace(step)));
  }

  /** Whether writes are arriving. Those from before a lull in the scans do not count. */
  synchronized boolean paced() {
    long now = writes.getAsLong();
    if (now != writesSeen && !seenLately.passed()) {
      pacedUntil = Deadline.inMillis(QUIET_MILLIS);
    }
    writesSeen = now;
    seenLately = Deadline.inMillis(QUIET_MILLIS);
    return !pacedUntil.passed();
  }

  /** Steps shorten as more wait, so that each soon has its turn. */
  private int idleRows() {
    return Math.max(2 * PACED_ROWS, IDLE_ROWS / (1 + turns.getQueueLength() / MAX_TURNS));
  }

  private <R> R pace(IntFunction<R> step) {
    Deadline.inNanos(settle(0)).pause(QUIET_MILLIS / 2);
    long start = Environment.current().nanoTime();
    try {
      return onOwnThread(() -> step.apply(PACED_ROWS));
    } finally {
      settle(Environment.current().nanoTime() - start);
    }
  }

  /** Books time that was spent, and returns how long the next step must wait. */
  private synchronized long settle(long nanos) {
    throttle.spend((double) nanos);
    return throttle.waitNanos(pacedNanosPerSecond, Environment.current().nanoTime());
  }

  /** A busy virtual thread is never preempted, so a few steps would hold up every request. */
  private static <R> R onOwnThread(Supplier<R> work) {
    Future<R> result =
        CompletableFuture.supplyAsync(
            LargeReads.inheritedWithoutWaiting(work),
            it -> Environment.current().execute("scan", it));
    return Deadline.inMillis(STEP_PATIENCE_MILLIS)
        .await(result)
        .orElseThrow(() -> ProblemException.unavailable("the database is too slow"));
  }

  private static <R> R inTurn(Semaphore turns, Supplier<R> work) {
    Database.await(turns, "scans");
    try {
      return work.get();
    } finally {
      turns.release();
    }
  }
}
