package dev.cellar.leaderless;

import static java.util.Objects.requireNonNull;

import dev.cellar.cell.Bytes;
import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import dev.cellar.leaderless.Entry.Receipt;
import dev.cellar.storage.CellReader;
import dev.cellar.storage.Slot;
import dev.cellar.storage.Sql;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One change to a {@link Store}. It keeps each partition's digest in step with its rows. */
final class Transaction {
  private final Sql sql;
  private final Tables tables;
  private final List<Copy> before;
  private final long now;
  private final Map<Integer, Copy> changed = new HashMap<>();

  Transaction(Sql sql, Tables tables, List<Copy> before, long now) {
    this.sql = sql;
    this.tables = tables;
    this.before = before;
    this.now = now;
  }

  Sql sql() {
    return sql;
  }

  Map<Integer, Copy> changed() {
    return changed;
  }

  Copy copy(long partition) {
    return changed.getOrDefault((int) partition, before.get((int) partition));
  }

  void update(long partition, UnaryOperator<Copy> change) {
    changed.put((int) partition, change.apply(copy(partition)));
  }

  /**
   * Adds the versions that are new here. The result does not depend on the order in which versions
   * arrive. {@code keep} is the datastore's {@code keepVersions}.
   */
  void add(List<Entry> entries, int keep) throws SQLException {
    List<Receipt> known =
        tables.receiptsOf(
            sql,
            entries.stream()
                .map(Entry::receipt)
                .filter(Objects::nonNull)
                .map(Receipt::digest)
                .distinct()
                .toList());
    Map<Bytes, Set<Receipt>> attempts = new HashMap<>();
    Stream.concat(known.stream(), entries.stream().map(Entry::receipt).filter(Objects::nonNull))
        .forEach(it -> attempts.computeIfAbsent(it.digest(), _ -> new HashSet<>()).add(it));

    CellReader reader = tables.reader(sql);
    Map<CellKey, Cell> heads =
        reader.heads(entries.stream().map(entry -> entry.cell().key()).distinct().toList());
    Map<Leaderless.Mark, Cell> added = new LinkedHashMap<>();
    Map<Long, Cell> removed = new HashMap<>();
    List<Receipt> receipts = new ArrayList<>();
    for (Entry entry : entries) {
      Cell cell = entry.cell();
      Receipt receipt = entry.receipt();
      if (receipt != null) {
        // Attempts of one request that did not see each other leave only the latest in the history.
        List<Receipt> same =
            requireNonNull(attempts.get(receipt.digest())).stream()
                .filter(receipt::repeats)
                .toList();
        if (same.stream().anyMatch(it -> it.version() > cell.version())) {
          continue;
        }
        for (Receipt earlier : same) {
          if (earlier.version() < cell.version()) {
            reader
                .version(cell.key(), earlier.version())
                .ifPresent(old -> removed.put(old.position(), old));
          }
        }
        receipts.add(receipt);
      }
      Cell head = heads.get(cell.key());
      Optional<Cell> stored =
          head == null || head.version() < cell.version()
              ? Optional.empty()
              : reader.version(cell.key(), cell.version());
      // Should two writes ever share a stamp, every replica keeps the same one.
      if (stored.isEmpty() || stored.get().position() < cell.position()) {
        stored.ifPresent(old -> removed.put(old.position(), old));
        added.merge(Leaderless.Mark.of(cell), cell, (a, b) -> a.position() > b.position() ? a : b);
      }
    }
    remove(List.copyOf(removed.values()));
    tables.table().insert(sql, List.copyOf(added.values()));
    tables.insertReceipts(sql, receipts);
    count(added.values(), keep);
  }

  /** The cells must have been read in this transaction. */
  void remove(List<Cell> cells) throws SQLException {
    tables.table().delete(sql, cells.stream().map(Slot::of).toList());
    byPartition(cells)
        .forEach((partition, gone) ->
            update(partition, copy -> copy.with(copy.contents().plus(gone, -1, now))));
  }

  /** Enters rows of the table in their partitions' digests. */
  void count(Collection<Cell> cells, int keep) {
    byPartition(cells)
        .forEach((partition, own) -> {
          long due = own.stream().mapToLong(cell -> Floor.dueAt(cell, keep)).min().orElseThrow();
          update(
              partition,
              copy -> copy.with(copy.contents().plus(own, 1, now)).with(copy.purging().dueBy(due)));
        });
  }

  private static Map<Long, List<Cell>> byPartition(Collection<Cell> cells) {
    return cells.stream().collect(Collectors.groupingBy(Cell::partition));
  }
}
