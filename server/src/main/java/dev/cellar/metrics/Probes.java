package dev.cellar.metrics;

import com.github.benmanes.caffeine.cache.AsyncCache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.cellar.error.ProblemException;
import dev.cellar.util.Deadline;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Measurements that may fail or hang, since they matter most when something is broken. Each runs
 * once at a time however many ask, and its result serves for a second more.
 */
final class Probes<K, V> {
  private final AsyncCache<K, Optional<V>> runs =
      Caffeine.newBuilder().expireAfterWrite(Duration.ofSeconds(1)).buildAsync();

  /** Starts a measurement. The function waits for it, and is empty if it fails or is late. */
  Function<Deadline, Optional<V>> start(K key, Supplier<V> measure) {
    CompletableFuture<Optional<V>> run =
        runs.get(
            key,
            (_, _) ->
                CompletableFuture.supplyAsync(() -> attempt(measure), Thread::startVirtualThread));
    return deadline -> deadline.await(run).flatMap(result -> result);
  }

  private Optional<V> attempt(Supplier<V> measure) {
    try {
      return Optional.of(measure.get());
    } catch (ProblemException _) {
      return Optional.empty();
    }
  }
}
