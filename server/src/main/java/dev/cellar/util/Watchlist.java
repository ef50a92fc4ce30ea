package dev.cellar.util;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * The values of a changing {@link SharedMap} that pass a test. Only a value that has changed is
 * tested again, so a timer can look for work without walking the map. For one thread.
 */
public final class Watchlist<K, V> {
  private final Predicate<V> test;
  private final Map<K, V> passed = new LinkedHashMap<>();
  private SharedMap<K, V> seen = SharedMap.empty();

  /** The test must depend on the value alone. */
  public Watchlist(Predicate<V> test) {
    this.test = test;
  }

  public List<V> in(Map<K, V> latest) {
    SharedMap<K, V> map = SharedMap.of(latest);
    for (SharedMap.Change<K, V> change : map.changesSince(seen)) {
      V value = change.after();
      if (value != null && test.test(value)) {
        passed.put(change.key(), value);
      } else {
        passed.remove(change.key());
      }
    }
    seen = map;
    return List.copyOf(passed.values());
  }
}
