package dev.cellar.client.internal;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** An async call that is a series of other calls. Cancelling it cancels the one under way. */
public final class CallSeries<T> {
  public final CompletableFuture<T> result = new CompletableFuture<>();
  private volatile @Nullable Future<?> underWay;

  public CallSeries() {
    Futures.whenDone(result, (value, failure) -> cancel());
  }

  /** Makes a call and goes on from its value. Any failure becomes the result. */
  public <S> void then(Supplier<CompletableFuture<S>> call, Consumer<S> next) {
    then(call, next, result::completeExceptionally);
  }

  public <S> void then(
      Supplier<CompletableFuture<S>> call, Consumer<S> next, Consumer<Throwable> onFailure) {
    if (result.isDone()) {
      return;
    }
    CompletableFuture<S> step = Futures.started(call);
    underWay = step;
    if (result.isDone()) {
      cancel();
    }
    Futures.whenDone(
        step.thenAccept(next),
        (unused, failure) -> {
          if (failure != null) {
            onFailure.accept(Futures.unwrap(failure));
          }
        });
  }

  private void cancel() {
    Future<?> step = underWay;
    if (step != null) {
      step.cancel(false);
    }
  }
}
