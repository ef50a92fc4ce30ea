package dev.cellar.client;

import dev.cellar.client.internal.Threads;
import dev.cellar.client.internal.engine.DeliveryRun;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * Runs a {@link Handler} on a group's changes or a queue's messages, on threads of its own, which
 * keep the JVM alive. It extends leases, reports failures, and rides out outages. Any number of
 * processes may run the same one.
 */
public final class Trigger implements AutoCloseable {
  /** Short, since closing lets polls finish: one that is cut off could strand a lease. */
  private static final Duration POLL_WAIT = Duration.ofSeconds(2);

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
            .ifPresent(delivery ->
                new DeliveryRun(source, delivery, options.timeout(), options::report, timer)
                    .run(this::handle, this::closed));
      } catch (RuntimeException e) {
        if (!closed()) {
          options.report(null, e);
          pause();
        }
      }
    }
  }

  private void handle(Change change) throws Exception {
    Once once = new Once(source.client, source.name(), change);
    handler.handle(change, once);
    once.requireNotOvertaken();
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
}
