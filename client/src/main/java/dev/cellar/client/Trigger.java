package dev.cellar.client;

import dev.cellar.api.ErrorCode;
import dev.cellar.client.internal.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * Runs a {@link Handler} on a group's changes or a queue's messages, on threads of its own, which
 * keep the JVM alive. It extends leases, reports failures, and rides out outages. Any number of
 * processes may run the same one.
 */
public final class Trigger implements AutoCloseable {
  /** Short, since closing lets polls finish: one that is cut off could strand a lease. */
  private static final Duration POLL_WAIT = Duration.ofSeconds(2);

  private static final Duration LONGEST_TIMEOUT_CHECK = Duration.ofSeconds(1);
  private static final long RETRY_MILLIS = 1000;

  private final Subscription source;
  private final TriggerOptions options;
  private final Handler handler;
  private final CountDownLatch closing = new CountDownLatch(1);
  private final List<Thread> workers = new ArrayList<>();
  private final ScheduledThreadPoolExecutor timer;

  private Trigger(Subscription source, TriggerOptions options, Handler handler) {
    this.source = source;
    this.options = options;
    this.handler = handler;
    // Each batch may be waiting for an extension, while another thread times its handler.
    timer = Threads.timer("cellar-leases-" + source.name(), options.threads() + 1);
  }

  static Trigger start(Subscription source, TriggerOptions options, Handler handler) {
    Trigger trigger = new Trigger(source, options, handler);
    for (int i = 0; i < options.threads(); i++) {
      Thread worker = new Thread(trigger::work, "cellar-trigger-" + source.name() + "-" + i);
      worker.setDaemon(false);
      trigger.workers.add(worker);
    }
    trigger.workers.forEach(Thread::start);
    return trigger;
  }

  /**
   * Lets running handlers finish, acknowledges what is done, and gives the rest back with no
   * attempt counted. It waits for all that, unless a handler calls it. Close it before its client.
   */
  @Override
  public void close() {
    closing.countDown();
    if (workers.contains(Thread.currentThread())) {
      return;
    }
    try {
      for (Thread worker : workers) {
        worker.join();
      }
      timer.shutdownNow();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void work() {
    while (!closed()) {
      try {
        source
            .poll(options.batchSize(), POLL_WAIT)
            .ifPresent(delivery -> new DeliveryRun(delivery).run());
      } catch (RuntimeException e) {
        if (!closed()) {
          options.report(null, e);
          pause();
        }
      }
    }
  }

  private boolean closed() {
    return closing.getCount() == 0 || source.client.engine.closed();
  }

  private void pause() {
    try {
      closing.await(RETRY_MILLIS, TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      closing.countDown();
    }
  }

  /**
   * Hands the changes of one leased batch to a handler, keeps the lease meanwhile, and settles it.
   */
  private final class DeliveryRun {
    private final Delivery delivery;
    private final Duration timeout = options.timeout();
    private final Thread worker = Thread.currentThread();
    private volatile boolean lost;
    private volatile boolean timedOut;

    /** When the running handler was called, if one is. Guarded by this. */
    private @Nullable Long startedNanos;

    DeliveryRun(Delivery delivery) {
      this.delivery = delivery;
    }

    void run() {
      List<Future<?>> timers =
          List.of(
              every(delivery.visibility().dividedBy(3), this::extend),
              every(
                  Collections.min(List.of(timeout.dividedBy(4), LONGEST_TIMEOUT_CHECK)),
                  this::interruptIfLate));
      try {
        handleAll();
      } catch (CellarException e) {
        if (!isLeaseLost(e)) { // Otherwise the changes simply come again.
          throw e;
        }
      } finally {
        timers.forEach(task -> task.cancel(false));
      }
    }

    private void handleAll() {
      for (Change change : delivery.changes()) {
        if (lost || timedOut || closed()) {
          source.release(delivery, change);
          return;
        }
        Throwable failure = handle(change);
        if (failure != null) {
          options.report(change, failure);
          if (closed()) { // The shutdown itself may be why it failed.
            source.release(delivery, change);
          } else {
            source.nack(delivery, change, failure.toString());
          }
          return;
        }
      }
      source.ack(delivery);
    }

    /** Gives what the handler threw. An Error counts too: one bad change must not end a thread. */
    private @Nullable Throwable handle(Change change) {
      setStarted(System.nanoTime());
      try {
        Once once = new Once(source, change);
        handler.handle(change, once);
        once.requireNotOvertaken();
        return null;
      } catch (Throwable failure) {
        return timedOut
            ? new TimeoutException("the handler took over " + timeout.toMillis() + " ms")
            : failure;
      } finally {
        setStarted(null);
        Thread.interrupted();
      }
    }

    private synchronized void setStarted(@Nullable Long nanos) {
      startedNanos = nanos;
    }

    private synchronized void interruptIfLate() {
      if (!timedOut
          && startedNanos != null
          && Duration.ofNanos(System.nanoTime() - startedNanos).compareTo(timeout) > 0) {
        timedOut = true;
        worker.interrupt();
      }
    }

    /** A handler that ignores its interrupt loses the lease, so that its keys go on. */
    private void extend() {
      try {
        if (!lost && !timedOut) {
          source.extend(delivery, delivery.visibility());
        }
      } catch (CellarException e) {
        lost = isLeaseLost(e); // After any other failure, the next extension may be in time.
      }
    }

    private Future<?> every(Duration period, Runnable task) {
      long nanos = period.toNanos();
      return timer.scheduleWithFixedDelay(task, nanos, nanos, TimeUnit.NANOSECONDS);
    }

    private static boolean isLeaseLost(CellarException e) {
      return ErrorCode.LEASE_LOST.is(e.code());
    }
  }
}
