package dev.cellar.drill;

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
  private final Consumer<Throwable> onFailure;

  Pacer(long seed, Consumer<Throwable> onFailure) {
    random = new SplittableRandom(seed);
    this.onFailure = onFailure;
  }

  /** A turn is skipped while {@code atOnce} earlier ones are still at work. */
  void repeat(int perSecond, int atOnce, Consumer<RandomGenerator> action) {
    Semaphore room = new Semaphore(atOnce);
    Runnable turn =
        () -> {
          RandomGenerator own = random.split();
          if (room.tryAcquire()) {
            threads.execute(() -> {
              try {
                action.accept(own);
              } catch (RuntimeException | AssertionError e) {
                onFailure.accept(e);
              } finally {
                room.release();
              }
            });
          }
        };
    var _ = timer.scheduleWithFixedDelay(turn, 0, 1_000_000 / perSecond, TimeUnit.MICROSECONDS);
  }

  /** Waits for the actions under way. */
  void stop() {
    timer.close();
    threads.close();
  }
}
