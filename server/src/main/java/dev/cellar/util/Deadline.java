package dev.cellar.util;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** A moment on the monotonic clock. */
public record Deadline(long nanos) {
  public static Deadline inMillis(long millis) {
    return new Deadline(System.nanoTime() + millis * 1_000_000);
  }

  public long nanosLeft() {
    return nanos - System.nanoTime();
  }

  public boolean passed() {
    return nanosLeft() <= 0;
  }

  /** Sleeps, but not past the deadline. */
  public void pause(long millis) {
    try {
      Thread.sleep(Duration.ofNanos(Math.clamp(nanosLeft(), 0, millis * 1_000_000)));
    } catch (InterruptedException e) {
      throw interrupted();
    }
  }

  /** The future's value, or empty if the deadline comes first. Its failure is thrown as it is. */
  public <T> Optional<T> await(Future<T> future) {
    try {
      return Optional.of(future.get(nanosLeft(), TimeUnit.NANOSECONDS));
    } catch (TimeoutException e) {
      return Optional.empty();
    } catch (InterruptedException e) {
      throw interrupted();
    } catch (ExecutionException e) {
      throw e.getCause() instanceof RuntimeException cause
          ? cause
          : new IllegalStateException(e.getCause());
    }
  }

  static ProblemException interrupted() {
    Thread.currentThread().interrupt();
    return new ProblemException(ErrorCode.OUTCOME_UNKNOWN, "the node is stopping");
  }
}
