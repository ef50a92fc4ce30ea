package dev.cellar.util;

import java.time.Instant;
import java.time.InstantSource;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.random.RandomGenerator;

/**
 * The clocks, randomness and threads that code runs with. The data path takes them from here and
 * never from the JDK, so that a run of it can be repeated exactly.
 *
 * <p>An environment is passed in by scope: see {@link #run}. Outside any scope it is the machine's
 * own, which is this class.
 */
public class Environment implements InstantSource {
  private static final Environment MACHINE = new Environment();
  private static final ScopedValue<Environment> CURRENT = ScopedValue.newInstance();

  private static final SharedTimers TIMERS = new SharedTimers();
  private static final Executor WORKERS =
      Executors.newCachedThreadPool(
          Thread.ofPlatform()
              .daemon()
              .inheritInheritableThreadLocals(false)
              .name("worker")
              .factory());

  protected Environment() {}

  public static Environment current() {
    return CURRENT.orElse(MACHINE);
  }

  /** Runs work in this environment. A subclass does so on each thread that it starts. */
  protected final void run(Runnable work) {
    ScopedValue.where(CURRENT, this).run(work);
  }

  /** The wall clock. */
  @Override
  public Instant instant() {
    return Instant.now();
  }

  /** The monotonic clock. */
  public long nanoTime() {
    return System.nanoTime();
  }

  /** For the calling thread only, and not for secrets. */
  public RandomGenerator random() {
    return ThreadLocalRandom.current();
  }

  /** Starts a virtual thread. */
  public Thread start(String name, Runnable work) {
    Blocking.expect();
    return Thread.ofVirtual().name(name).start(work);
  }

  /** Starts a platform thread, for work that lasts or is busy. */
  public Thread startDaemon(String name, Runnable work) {
    return Thread.ofPlatform().daemon().name(name).start(work);
  }

  /** Runs a short, busy task on a platform thread. The machine keeps those for the next tasks. */
  public void execute(String name, Runnable work) {
    if (equals(MACHINE)) {
      WORKERS.execute(work);
    } else {
      startDaemon(name, work);
    }
  }

  /**
   * Waits for a future to end in any way, and returns whether it has. Every timed wait ends here.
   */
  protected boolean await(Future<?> future, long nanos) throws InterruptedException {
    long start = System.nanoTime();
    if (Thread.currentThread().isVirtual() && future instanceof CompletableFuture<?> completable) {
      TIMERS.awaitMostOf(completable, nanos);
    }
    try {
      future.get(nanos - (System.nanoTime() - start), TimeUnit.NANOSECONDS);
    } catch (ExecutionException | TimeoutException _) {
      // The future itself tells which.
    }
    return future.isDone();
  }
}
