package dev.cellar.util;

import java.util.AbstractMap;
import java.util.AbstractSet;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.pcollections.HashTreePMap;
import org.pcollections.PMap;

/**
 * An immutable map that can tell quickly how it differs from an earlier or later version of itself.
 * Its keys are spread over many small persistent maps, and a comparison skips those that both
 * share.
 */
public final class SharedMap<K, V> extends AbstractMap<K, V> {
  private static final int WIDTH = 32;

  private final List<List<PMap<K, V>>> rows;
  private final int size;

  /** A key whose value differs between two maps. Null stands for no value. */
  public record Change<K, V>(K key, @Nullable V before, @Nullable V after) {}

  private SharedMap(List<List<PMap<K, V>>> rows, int size) {
    this.rows = rows;
    this.size = size;
  }

  public static <K, V> SharedMap<K, V> empty() {
    PMap<K, V> bucket = HashTreePMap.empty();
    return new SharedMap<>(Collections.nCopies(WIDTH, Collections.nCopies(WIDTH, bucket)), 0);
  }

  /** The map itself if it is one of these, or else a copy. */
  public static <K, V> SharedMap<K, V> of(Map<K, V> map) {
    return map instanceof SharedMap<K, V> shared ? shared : SharedMap.<K, V>empty().plusAll(map);
  }

  public SharedMap<K, V> plus(K key, V value) {
    return with(key, bucket(key).plus(key, value));
  }

  public SharedMap<K, V> plusAll(Map<K, V> entries) {
    SharedMap<K, V> result = this;
    for (Entry<K, V> entry : entries.entrySet()) {
      result = result.plus(entry.getKey(), entry.getValue());
    }
    return result;
  }

  public SharedMap<K, V> minus(K key) {
    return containsKey(key) ? with(key, bucket(key).minus(key)) : this;
  }

  /** It is right for any two maps, and quick where one was made from the other. */
  @SuppressWarnings("ReferenceEquality") // What is shared need not be compared.
  public List<Change<K, V>> changesSince(SharedMap<K, V> old) {
    List<Change<K, V>> changes = new ArrayList<>();
    for (int row = 0; row < WIDTH; row++) {
      for (int column = 0; column < WIDTH && rows.get(row) != old.rows.get(row); column++) {
        PMap<K, V> before = old.rows.get(row).get(column);
        PMap<K, V> after = rows.get(row).get(column);
        if (before != after) {
          compare(before, after, changes);
        }
      }
    }
    return changes;
  }

  @Override
  public @Nullable V get(Object key) {
    return bucket(key).get(key);
  }

  @Override
  public boolean containsKey(Object key) {
    return get(key) != null;
  }

  @Override
  public int size() {
    return size;
  }

  @Override
  @SuppressWarnings("unchecked") // Values of other types are merely unequal.
  public boolean equals(@Nullable Object other) {
    return other instanceof SharedMap<?, ?> shared
        ? size == shared.size && changesSince((SharedMap<K, V>) shared).isEmpty()
        : super.equals(other);
  }

  @Override
  public int hashCode() {
    return super.hashCode();
  }

  @Override
  public Set<Entry<K, V>> entrySet() {
    return new AbstractSet<>() {
      @Override
      public Iterator<Entry<K, V>> iterator() {
        List<Entry<K, V>> entries = new ArrayList<>(size);
        for (List<PMap<K, V>> row : rows) {
          for (PMap<K, V> bucket : row) {
            if (!bucket.isEmpty()) {
              entries.addAll(bucket.entrySet());
            }
          }
        }
        return Collections.unmodifiableList(entries).iterator();
      }

      @Override
      public int size() {
        return size;
      }
    };
  }

  @SuppressWarnings("ReferenceEquality")
  private static <K, V> void compare(PMap<K, V> before, PMap<K, V> after, List<Change<K, V>> into) {
    after.forEach((key, value) -> {
      V was = before.get(key);
      if (value != was && !value.equals(was)) {
        into.add(new Change<>(key, was, value));
      }
    });
    before.forEach((key, was) -> {
      if (!after.containsKey(key)) {
        into.add(new Change<>(key, was, null));
      }
    });
  }

  private PMap<K, V> bucket(Object key) {
    int slot = slot(key);
    return rows.get(slot / WIDTH).get(slot % WIDTH);
  }

  private SharedMap<K, V> with(K key, PMap<K, V> bucket) {
    int slot = slot(key);
    List<PMap<K, V>> row = replacing(rows.get(slot / WIDTH), slot % WIDTH, bucket);
    return new SharedMap<>(
        replacing(rows, slot / WIDTH, row), size - bucket(key).size() + bucket.size());
  }

  private static <T> List<T> replacing(List<T> list, int index, T item) {
    List<T> copy = new ArrayList<>(list);
    copy.set(index, item);
    return copy;
  }

  private static int slot(Object key) {
    return Math.floorMod(key.hashCode(), WIDTH * WIDTH);
  }
}
