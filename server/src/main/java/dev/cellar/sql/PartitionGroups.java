package dev.cellar.sql;

import com.carrotsearch.hppc.LongObjectHashMap;
import java.util.ArrayList;
import java.util.List;

/** Groups a transaction's rows by partition, in far less time than a sort would take. */
final class PartitionGroups<T> {
  private final LongObjectHashMap<List<T>> byPartition = new LongObjectHashMap<>();
  private final List<List<T>> groups = new ArrayList<>();

  void add(long partition, T item) {
    List<T> group = byPartition.get(partition);
    if (group == null) {
      group = new ArrayList<>();
      byPartition.put(partition, group);
      groups.add(group);
    }
    group.add(item);
  }

  /** The groups come in the order of their first items, and each keeps its items' order. */
  List<List<T>> groups() {
    return groups;
  }
}
