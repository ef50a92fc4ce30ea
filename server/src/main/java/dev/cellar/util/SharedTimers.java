package dev.cellar.util;

import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;

/**
 * Lets long waits that end at about the same time share one timer. A virtual thread's own timer
 * wakes the JDK's timer thread when it is set and again when it is cancelled, and each write waits.
 */
final class SharedTimers {
  private static final long STEP_NANOS = 250_000_000;

  /** A timer is never cancelled, so this bounds how many there are. */
  private static final long LONGEST_NANOS = 60_000_000_000L;

  private final Map<Long, CompletableFuture<Boolean>> timers = new ConcurrentHashMap<>();

  /** Waits until the future has ended, or until up to a step before the time is over. */
  void awaitMostOf(CompletableFuture<?> future, long nanos) throws InterruptedException {
    if (nanos < 4 * STEP_NANOS || nanos > LONGEST_NANOS) {
      return;
    }
    long step = Math.floorDiv(System.nanoTime() + nanos, STEP_NANOS);
    CompletableFuture<Boolean> timer = timers.get(step);
    try {
      CompletableFuture.anyOf(future, timer == null ? start(step) : timer).get();
    } catch (ExecutionException _) {
      // The future itself tells.
    }
  }

  private CompletableFuture<Boolean> start(long step) {
    CompletableFuture<Boolean> timer = new CompletableFuture<>();
    CompletableFuture<Boolean> other = timers.putIfAbsent(step, timer);
    if (other != null) {
      return other;
    }
    var _ =
        timer
            .completeOnTimeout(true, step * STEP_NANOS - System.nanoTime(), TimeUnit.NANOSECONDS)
            .thenRun(() -> timers.remove(step));
    return timer;
  }
}
