package dev.cellar.cli.transfer.mirror;

import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** What a stretch of the log has touched. It holds keys alone: the rows are read again. */
final class Changes {
  private static final int FULL_BYTES = 2 << 20;
  private static final int BYTES_OF_AN_ENTRY = 200;

  /** The keys of one table. {@code moved} has both the old and the new key of a changed key. */
  static final class Touched {
    final Set<String> keys = new LinkedHashSet<>();
    final Set<String> deleted = new HashSet<>();
    final Set<String> moved = new HashSet<>();
    boolean updated;
  }

  record Row(String table, String key) {}

  final Map<String, Touched> tables = new HashMap<>();

  /** The tables that must be compared whole, each with the reason. */
  final Map<String, String> unknown = new TreeMap<>();

  /** The row that was changed last. */
  @Nullable Row last;

  /** Whether it has a commit that {@link #last} says nothing about. */
  boolean unordered;

  boolean redefined;
  private long bytes;

  void add(String table, @Nullable String before, @Nullable String after) {
    Touched touched = tables.computeIfAbsent(table, _ -> new Touched());
    for (String key : new String[] {before, after}) {
      if (key != null) {
        bytes += touched.keys.add(key) ? BYTES_OF_AN_ENTRY + 2L * key.length() : 0;
        last = new Row(table, key);
      }
    }
    if (before != null && after == null) {
      touched.deleted.add(before);
    } else if (before != null && after != null) {
      touched.updated = true;
      if (!before.equals(after)) {
        touched.moved.addAll(List.of(before, after));
      }
    }
  }

  void addAll(Changes other) {
    other.tables.forEach((table, theirs) -> {
      Touched ours = tables.computeIfAbsent(table, _ -> new Touched());
      ours.keys.addAll(theirs.keys);
      ours.deleted.addAll(theirs.deleted);
      ours.moved.addAll(theirs.moved);
      ours.updated |= theirs.updated;
    });
    unknown.putAll(other.unknown);
    redefined |= other.redefined;
    bytes += other.bytes;
  }

  void doubt(Collection<String> names, String why) {
    names.forEach(table -> unknown.putIfAbsent(table, why));
  }

  /** Frees the keys, at the price of comparing their tables. */
  void forgetKeys(String why) {
    doubt(tables.keySet(), why);
    tables.clear();
    bytes = 0;
  }

  Set<String> keysOf(String table) {
    Touched touched = tables.get(table);
    return touched == null ? Set.of() : touched.keys;
  }

  boolean isFull() {
    return bytes >= FULL_BYTES;
  }

  boolean isEmpty() {
    return tables.isEmpty() && unknown.isEmpty() && !redefined;
  }
}
