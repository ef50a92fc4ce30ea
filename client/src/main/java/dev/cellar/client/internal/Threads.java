package dev.cellar.client.internal;

import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;

/** The daemon threads that all clients of a JVM share. They end by themselves when idle. */
public final class Threads {
  /** Has a thread for each request that no caller sends itself. It never runs a caller's code. */
  public static final Executor EXCHANGES = Executors.newCachedThreadPool(daemons("cellar-client"));

  /** Runs what callers chain to futures, so that a slow callback holds up no reply. */
  public static final Executor CALLBACKS = pool();

  private static final ScheduledThreadPoolExecutor TIMER = timer("cellar-client-timer", 1);

  /** Before Java 24, a virtual thread keeps its carrier while it waits in a selector. */
  private static final boolean SELECTORS_PIN = Runtime.version().feature() < 24;

  private Threads() {}

  /** Whether this thread can do a request's I/O without holding up others. */
  static boolean mayWaitForSockets() {
    Thread thread = Thread.currentThread();
    return !thread.isInterrupted()
        && !(SELECTORS_PIN && thread.getClass().getName().equals("java.lang.VirtualThread"));
  }

  /** The task must be brief, and must not block or run a caller's code. */
  public static Future<?> after(long nanos, Runnable task) {
    return TIMER.schedule(task, nanos, TimeUnit.NANOSECONDS);
  }

  private static Executor pool() {
    int size = Math.max(2, Runtime.getRuntime().availableProcessors());
    return new ForkJoinPool(size, ForkJoinPool.defaultForkJoinWorkerThreadFactory, null, true);
  }

  /** A timer whose threads end when idle. */
  public static ScheduledThreadPoolExecutor timer(String name, int threads) {
    ScheduledThreadPoolExecutor timer = new ScheduledThreadPoolExecutor(threads, daemons(name));
    timer.setRemoveOnCancelPolicy(true);
    timer.setKeepAliveTime(1, TimeUnit.MINUTES);
    timer.allowCoreThreadTimeOut(true);
    return timer;
  }

  private static ThreadFactory daemons(String name) {
    return task -> {
      Thread thread = new Thread(task, name);
      thread.setDaemon(true);
      return thread;
    };
  }
}
