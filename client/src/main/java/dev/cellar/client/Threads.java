package dev.cellar.client;

import java.util.concurrent.Executor;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** The daemon threads that all clients of a JVM share. They end by themselves when idle. */
final class Threads {
  /** Reads replies. It never blocks and never runs a caller's code. */
  static final Executor REPLIES = pool();

  /** Runs what callers chain to futures, so that a slow callback holds up no reply. */
  static final Executor CALLBACKS = pool();

  private static final ScheduledThreadPoolExecutor TIMER = timer();

  private Threads() {}

  static Future<?> after(long nanos, Runnable task) {
    return TIMER.schedule(() -> REPLIES.execute(task), nanos, TimeUnit.NANOSECONDS);
  }

  private static Executor pool() {
    int size = Math.max(2, Runtime.getRuntime().availableProcessors());
    return new ForkJoinPool(size, ForkJoinPool.defaultForkJoinWorkerThreadFactory, null, true);
  }

  private static ScheduledThreadPoolExecutor timer() {
    ScheduledThreadPoolExecutor timer =
        new ScheduledThreadPoolExecutor(
            1,
            task -> {
              Thread thread = new Thread(task, "cellar-client-timer");
              thread.setDaemon(true);
              return thread;
            });
    timer.setRemoveOnCancelPolicy(true);
    timer.setKeepAliveTime(1, TimeUnit.MINUTES);
    timer.allowCoreThreadTimeOut(true);
    return timer;
  }
}
