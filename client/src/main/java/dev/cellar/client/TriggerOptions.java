package dev.cellar.client;

import dev.cellar.api.Limits;
import dev.cellar.client.internal.AttemptFailure;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * How a {@link Trigger} runs. Start from {@link #DEFAULT}.
 *
 * @param batchSize how many changes a thread leases at a time
 * @param timeout how long the handler may spend on one change before it is interrupted
 * @param group the settings of a group that the trigger creates
 */
public record TriggerOptions(
    int threads, int batchSize, Duration timeout, GroupOptions group, Listener listener) {
  public static final TriggerOptions DEFAULT =
      new TriggerOptions(
          4, Limits.MAX_PAGE_SIZE, Duration.ofMinutes(5), GroupOptions.NONE, TriggerOptions::log);

  /** Hears of failures, on the trigger's threads. By default they go to {@link System.Logger}. */
  @FunctionalInterface
  public interface Listener {
    /** {@code change} is null where a call to Cellar failed, and not the handler. */
    void failed(@Nullable Change change, Throwable failure);
  }

  public TriggerOptions {
    if (threads < 1 || threads > 1024) {
      throw AttemptFailure.invalid("a trigger has 1 to 1,024 threads");
    }
    if (batchSize < 1 || batchSize > Limits.MAX_PAGE_SIZE) {
      throw AttemptFailure.invalid("a batch has 1 to 1,000 changes");
    }
    if (timeout.toMillis() < 1) {
      throw AttemptFailure.invalid("a handler's timeout must be above zero");
    }
  }

  public TriggerOptions threads(int threads) {
    return new TriggerOptions(threads, batchSize, timeout, group, listener);
  }

  public TriggerOptions batchSize(int batchSize) {
    return new TriggerOptions(threads, batchSize, timeout, group, listener);
  }

  public TriggerOptions timeout(Duration timeout) {
    return new TriggerOptions(threads, batchSize, timeout, group, listener);
  }

  public TriggerOptions group(GroupOptions group) {
    return new TriggerOptions(threads, batchSize, timeout, group, listener);
  }

  public TriggerOptions listener(Listener listener) {
    return new TriggerOptions(threads, batchSize, timeout, group, listener);
  }

  /** A listener that throws must neither end a trigger's thread nor keep a batch from its nack. */
  void report(@Nullable Change change, Throwable failure) {
    try {
      listener.failed(change, failure);
    } catch (RuntimeException | Error e) {
      log(change, failure);
      System.getLogger(Trigger.class.getName())
          .log(System.Logger.Level.WARNING, "a trigger's listener failed", e);
    }
  }

  private static void log(@Nullable Change change, Throwable failure) {
    System.getLogger(Trigger.class.getName())
        .log(
            System.Logger.Level.WARNING,
            change == null
                ? "a trigger's call to Cellar failed"
                : "change " + change.id() + " failed on attempt " + change.attempt(),
            failure);
  }
}
