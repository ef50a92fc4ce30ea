package dev.cellar.client.internal.engine;

import dev.cellar.api.ErrorCode;
import dev.cellar.client.CellarException;
import dev.cellar.client.Change;
import dev.cellar.client.Delivery;
import dev.cellar.client.Subscription;
import dev.cellar.client.TriggerOptions;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Hands the changes of one leased batch to a handler, keeps the lease meanwhile, and settles it.
 */
public final class DeliveryRun {
  private static final Duration LONGEST_TIMEOUT_CHECK = Duration.ofSeconds(1);

  /** Handles one change. */
  public interface Work {
    void handle(Change change) throws Exception;
  }

  private final Subscription source;
  private final Delivery delivery;
  private final Duration timeout;
  private final TriggerOptions.Listener listener;
  private final ScheduledExecutorService timer;
  private final Thread worker = Thread.currentThread();
  private volatile boolean lost;
  private volatile boolean timedOut;

  /** When the running handler was called, if one is. Guarded by this. */
  private @Nullable Long startedNanos;

  public DeliveryRun(
      Subscription source,
      Delivery delivery,
      Duration timeout,
      TriggerOptions.Listener listener,
      ScheduledExecutorService timer) {
    this.source = source;
    this.delivery = delivery;
    this.timeout = timeout;
    this.listener = listener;
    this.timer = timer;
  }

  public void run(Work handler, BooleanSupplier closing) {
    List<Future<?>> timers =
        List.of(
            every(delivery.visibility().dividedBy(3), this::extend),
            every(
                Collections.min(List.of(timeout.dividedBy(4), LONGEST_TIMEOUT_CHECK)),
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

  private void handleAll(Work handler, BooleanSupplier closing) {
    for (Change change : delivery.changes()) {
      if (lost || timedOut || closing.getAsBoolean()) {
        source.release(delivery, change);
        return;
      }
      Throwable failure = handle(handler, change);
      if (failure != null) {
        listener.failed(change, failure);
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
  private @Nullable Throwable handle(Work handler, Change change) {
    setStarted(System.nanoTime());
    try {
      handler.handle(change);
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
