package dev.cellar.util;

import dev.cellar.error.WriteDoubt;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Function;

/** Runs blocking calls side by side on virtual threads. */
public final class Parallel {
  private Parallel() {}

  /** Waits for all of them, and then throws the first failure, if any. */
  public static <T, R> List<R> map(Collection<T> items, Function<T, R> call) {
    if (items.size() == 1) {
      return List.of(call.apply(items.iterator().next()));
    }
    List<CompletableFuture<R>> futures;
    try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      futures =
          items.stream()
              .map(item ->
                  CompletableFuture.supplyAsync(
                      WriteDoubt.inherited(() -> call.apply(item)), threads))
              .toList();
    }
    return futures.stream()
        .map(future -> Deadline.inMillis(0).await(future).orElseThrow())
        .toList();
  }
}
