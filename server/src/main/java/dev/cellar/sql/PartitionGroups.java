package dev.cellar.sql;

import com.carrotsearch.hppc.LongObjectHashMap;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToLongFunction;

/** Groups a transaction's rows by partition, in far less time than a sort would take. */
final class PartitionGroups {
  private PartitionGroups() {}

  /** The groups come in the order of their first items, and each keeps its items' order. */
  static <T> List<List<T>> of(List<T> items, ToLongFunction<T> partition) {
    LongObjectHashMap<List<T>> byPartition = new LongObjectHashMap<>();
    List<List<T>> groups = new ArrayList<>();
    for (T item : items) {
      long id = partition.applyAsLong(item);
      List<T> group = byPartition.get(id);
      if (group == null) {
        group = new ArrayList<>();
        byPartition.put(id, group);
        groups.add(group);
      }
      group.add(item);
    }
    return groups;
  }
}
