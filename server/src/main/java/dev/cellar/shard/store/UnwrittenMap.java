package dev.cellar.shard.store;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Values that the database does not have yet. Those of one transaction share a map, which is
 * dropped whole once that has committed. Any thread may read, but {@link #put} and {@link #cut}
 * must not overlap.
 */
final class UnwrittenMap<K, V> {
  private record Maps<K, V>(Map<K, V> gathering, Map<K, V> writing) {}

  private volatile Maps<K, V> maps = new Maps<>(new ConcurrentHashMap<>(), Map.of());

  void put(K key, V value) {
    maps.gathering.put(key, value);
  }

  @Nullable V get(K key) {
    Maps<K, V> both = maps;
    V later = both.gathering.get(key);
    return later == null ? both.writing.get(key) : later;
  }

  /** Shows at least every key that was here at the call, perhaps twice. */
  void forEachKey(Consumer<K> action) {
    Maps<K, V> both = maps;
    both.gathering.keySet().forEach(action);
    both.writing.keySet().forEach(action);
  }

  /** Gives the values so far to a transaction. The one before it must have been written. */
  void cut() {
    Map<K, V> taken = maps.gathering;
    maps = new Maps<>(new ConcurrentHashMap<>(taken.size()), taken);
  }

  /** Forgets the values of the last cut. */
  void written() {
    maps = new Maps<>(maps.gathering, Map.of());
  }
}
