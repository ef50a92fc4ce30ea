package dev.cellar.drill;

import java.time.Duration;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;

/**
 * Starts actions at a steady rate, each on its own thread, so that calls stuck at one node do not
 * spare the others.
 */
final class Pacer {
  private final ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();
  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(Thread.ofPlatform().daemon().factory());
  private final SplittableRandom random;
  private final int slowdown;
  private final Consumer<Throwable> onFailure;

  /** Rates are divided by {@code slowdown}. */
  Pacer(long seed, int slowdown, Consumer<Throwable> onFailure) {
    this.slowdown = slowdown;
    random = new SplittableRandom(seed);
    this.onFailure = onFailure;
  }

  void repeat(int perSecond, int atOnce, Consumer<RandomGenerator> action) {
    repeat(Duration.ofSeconds(slowdown).dividedBy(perSecond), atOnce, action);
  }

  /** A turn is skipped while {@code atOnce} earlier ones are still at work. */
  void repeat(Duration gap, int atOnce, Consumer<RandomGenerator> action) {
    Semaphore room = new Semaphore(atOnce);
    SplittableRandom turns = random.split();
    Runnable turn =
        () -> {
          RandomGenerator own = turns.split();
          if (room.tryAcquire()) {
            threads.execute(() -> {
              try {
                attempt(action, own);
              } finally {
                room.release();
              }
            });
          }
        };
    var _ = timer.scheduleWithFixedDelay(turn, 0, gap.toNanos(), TimeUnit.NANOSECONDS);
  }

  /** One turn follows another at once, unless it failed. */
  void repeatWithoutRest(Consumer<RandomGenerator> action) {
    RandomGenerator own = random.split();
    threads.execute(() -> {
      while (!timer.isShutdown()) {
        if (!attempt(action, own)) {
          ActiveFault.pause(Duration.ofSeconds(1));
        }
      }
    });
  }

  /** Waits for the actions under way. */
  void stop() {
    timer.close();
    threads.close();
  }

  private boolean attempt(Consumer<RandomGenerator> action, RandomGenerator own) {
    try {
      action.accept(own);
      return true;
    } catch (RuntimeException | AssertionError e) {
      onFailure.accept(e);
      return false;
    }
  }
}
