package dev.cellar.client;

import dev.cellar.api.ErrorCode;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** One leased batch in a trigger's hands, from its first change to its settlement. */
final class BatchRun {
  private static final Duration LONGEST_TIMEOUT_CHECK = Duration.ofSeconds(1);

  private final Subscription source;
  private final Delivery delivery;
  private final TriggerOptions options;
  private final ScheduledExecutorService timer;
  private final Thread worker = Thread.currentThread();
  private volatile boolean lost;
  private volatile boolean timedOut;

  /** When the running handler was called, if one is. Guarded by this. */
  private @Nullable Long startedNanos;

  BatchRun(
      Subscription source,
      Delivery delivery,
      TriggerOptions options,
      ScheduledExecutorService timer) {
    this.source = source;
    this.delivery = delivery;
    this.options = options;
    this.timer = timer;
  }

  void run(Handler handler, BooleanSupplier closing) {
    List<Future<?>> timers =
        List.of(
            every(delivery.visibility().dividedBy(3), this::extend),
            every(
                Collections.min(List.of(options.timeout().dividedBy(4), LONGEST_TIMEOUT_CHECK)),
                this::interruptIfLate));
    try {
      handleAll(handler, closing);
    } catch (CellarException e) {
      if (!isLeaseLost(e)) { // Otherwise the changes simply come again.
        throw e;
      }
    } finally {
      timers.forEach(task -> task.cancel(false));
    }
  }

  private void handleAll(Handler handler, BooleanSupplier closing) {
    for (Change change : delivery.changes()) {
      if (lost || timedOut || closing.getAsBoolean()) {
        source.release(delivery, change);
        return;
      }
      Throwable failure = handle(handler, change);
      if (failure != null) {
        options.report(change, failure);
        if (closing.getAsBoolean()) { // The shutdown itself may be why it failed.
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
  private @Nullable Throwable handle(Handler handler, Change change) {
    setStarted(System.nanoTime());
    try {
      Once once = new Once(source.client, source.name(), change);
      handler.handle(change, once);
      once.requireInStep();
      return null;
    } catch (Throwable failure) {
      return timedOut
          ? new TimeoutException("the handler took over " + options.timeout().toMillis() + " ms")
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
        && Duration.ofNanos(System.nanoTime() - startedNanos).compareTo(options.timeout()) > 0) {
      timedOut = true;
      worker.interrupt();
    }
  }

  /** A handler that ignores its interrupt loses the lease, so that the partition goes on. */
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
