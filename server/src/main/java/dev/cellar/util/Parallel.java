package dev.cellar.util;

import dev.cellar.error.WriteDoubt;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;

/** Runs blocking calls side by side on virtual threads. */
public final class Parallel {
  private Parallel() {}

  /** Waits for all of them, and then throws the first failure, if any. */
  public static <T, R> List<R> map(Collection<T> items, Function<T, R> call) {
    if (items.size() == 1) {
      return List.of(call.apply(items.iterator().next()));
    }
    if (items.isEmpty()) {
      return List.of();
    }
    Blocking.expect();
    List<Thread> threads = new ArrayList<>();
    Executor executor = work -> threads.add(Environment.current().start("", work));
    List<CompletableFuture<R>> futures =
        items.stream()
            .map(item ->
                CompletableFuture.supplyAsync(
                    WriteDoubt.inherited(() -> call.apply(item)), executor))
            .toList();
    try (var _ = TimeSpent.on(TimeSpent.On.PARALLEL)) {
      threads.forEach(thread -> join(thread, threads));
    }
    return futures.stream().map(Deadline::result).toList();
  }

  /** An interrupt is passed on to all the calls, which are still waited for. */
  private static void join(Thread thread, List<Thread> all) {
    try {
      thread.join();
    } catch (InterruptedException _) {
      all.forEach(Thread::interrupt);
      join(thread, all);
      Thread.currentThread().interrupt();
    }
  }
}
