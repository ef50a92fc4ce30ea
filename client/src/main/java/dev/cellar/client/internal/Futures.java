package dev.cellar.client.internal;

import dev.cellar.client.CellarException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The few things that the client does with futures again and again. */
public final class Futures {
  private Futures() {}

  static Throwable unwrap(Throwable failure) {
    Throwable cause = failure.getCause();
    boolean wrapper =
        failure instanceof CompletionException || failure instanceof ExecutionException;
    return wrapper && cause != null ? cause : failure;
  }

  @SuppressWarnings("FutureReturnValueIgnored") // The action is the last step, and does not throw.
  public static <T> void whenDone(
      CompletableFuture<T> future, BiConsumer<@Nullable T, @Nullable Throwable> action) {
    future.whenComplete(action);
  }

  /** Ends {@code future} the way that another one ended. */
  @SuppressWarnings("NullAway") // The value is null only beside a failure.
  public static <T> void settle(
      CompletableFuture<T> future, @Nullable T value, @Nullable Throwable failure) {
    if (failure == null) {
      future.complete(value);
    } else {
      future.completeExceptionally(unwrap(failure));
    }
  }

  /** Waits for a call, and throws its failure with the waiting thread's stack. */
  public static <T> T await(CompletableFuture<T> future, boolean writes) {
    try {
      return future.get();
    } catch (InterruptedException e) {
      future.cancel(false);
      Thread.currentThread().interrupt();
      throw AttemptFailure.INTERRUPTED.toException(writes);
    } catch (ExecutionException e) {
      if (e.getCause() instanceof CellarException cause) {
        cause.fillInStackTrace();
        throw cause;
      }
      throw new CompletionException(e.getCause());
    }
  }

  /** The future that {@code start} gives, or one that has failed with what it threw. */
  public static <T> CompletableFuture<T> started(Supplier<CompletableFuture<T>> start) {
    try {
      return start.get();
    } catch (RuntimeException e) {
      return CompletableFuture.failedFuture(e);
    }
  }
}
