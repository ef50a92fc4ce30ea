package dev.cellar.util;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;

/** A moment on the monotonic clock of the current {@link Environment}. */
public record Deadline(long nanos) {
  public static Deadline inMillis(long millis) {
    return inNanos(millis * 1_000_000);
  }

  public static Deadline inNanos(long nanos) {
    return new Deadline(Environment.current().nanoTime() + nanos);
  }

  public long nanosLeft() {
    return nanos - Environment.current().nanoTime();
  }

  /** Rounded up, so that the deadline has passed after so long. */
  public long millisLeft() {
    return Math.ceilDiv(nanosLeft(), 1_000_000);
  }

  public boolean passed() {
    return nanosLeft() <= 0;
  }

  /** Sleeps, but not past the deadline. */
  public void pause(long millis) {
    await(new CompletableFuture<>(), Math.min(nanosLeft(), millis * 1_000_000));
  }

  /** The future's value, or empty if the deadline comes first. Its failure is thrown as it is. */
  public <T> Optional<T> await(Future<T> future) {
    return await(future, nanosLeft()) ? Optional.of(result(future)) : Optional.empty();
  }

  /** The value of a future that has ended. Its failure is thrown as it is. */
  static <T> T result(Future<T> ended) {
    if (ended.state() == Future.State.FAILED) {
      Throwable cause = ended.exceptionNow();
      throw cause instanceof RuntimeException unchecked
          ? unchecked
          : new IllegalStateException(cause);
    }
    return ended.resultNow();
  }

  private static boolean await(Future<?> future, long nanos) {
    try {
      if (future.isDone()) {
        return true;
      }
      Blocking.expect();
      if (Thread.interrupted()) {
        throw new InterruptedException();
      }
      try (var _ = TimeSpent.on(TimeSpent.On.WAITING)) {
        return nanos > 0 && Environment.current().await(future, nanos);
      }
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
      throw new ProblemException(ErrorCode.OUTCOME_UNKNOWN, "the node is stopping");
    }
  }
}
