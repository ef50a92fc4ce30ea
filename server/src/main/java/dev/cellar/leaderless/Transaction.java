package dev.cellar.leaderless;

import static java.util.Objects.requireNonNull;

import dev.cellar.cell.Bytes;
import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.KeyRange;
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
import org.jspecify.annotations.Nullable;

/** One change to a {@link Store}. It keeps each partition's digest in step with its rows. */
final class Transaction {
  private static final int CLEAR_ROWS = 1000;
  private static final long CLEAR_BYTES = 32 << 20;

  private final Sql sql;
  private final Tables tables;
  private final List<Copy> before;
  private final long now;
  private final Map<Integer, Copy> changed = new HashMap<>();
  private final List<Cell> markers = new ArrayList<>();
  private long purgedRows;
  private long inserted;
  private long removedRows;
  private long removedBytes;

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

  /** The markers that were new here. */
  List<Cell> markers() {
    return markers;
  }

  long inserted() {
    return inserted;
  }

  /** Whether it took a marker, or removed anything that may have been erased. */
  boolean erased() {
    return removedRows > purgedRows || !markers.isEmpty();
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
        reader.heads(
            ErasedRows.withMarkerKeys(entries.stream().map(entry -> entry.cell().key()).toList()));
    ErasedRows erased = ErasedRows.of(heads.values());
    entries.forEach(entry -> erased.add(entry.cell()));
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
      if (erased.covers(cell) || (receipt != null && receipt.refused())) {
        continue;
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
    inserted += added.size();

    for (Cell cell : added.values()) {
      if (ErasedRows.isMarker(cell)) {
        clearRowOf(cell);
      }
    }
  }

  /**
   * Removes what markers cover from one page of a range. Returns the version to go on after, unless
   * that was the last page.
   */
  Optional<Cell> clear(KeyRange range, @Nullable Cell after) throws SQLException {
    CellReader reader = tables.reader(sql);
    List<Cell> found = reader.outline(range, after, CLEAR_ROWS);
    List<Cell> page = Readings.fitting(found, CLEAR_BYTES);
    ErasedRows erased =
        ErasedRows.of(
            reader
                .heads(
                    page.stream().map(cell -> ErasedRows.markerKey(cell.key())).distinct().toList())
                .values());
    remove(page.stream().filter(erased::covers).toList());
    return page.size() < found.size() || found.size() == CLEAR_ROWS
        ? Optional.of(page.getLast())
        : Optional.empty();
  }

  /** Other writes wait for this commit, so much is left to {@link Clearing}. */
  private void clearRowOf(Cell marker) throws SQLException {
    markers.add(marker);
    // A record covers no more than an earlier record of the same row.
    boolean full =
        !ErasedRows.isRecord(marker) && (removedRows >= CLEAR_ROWS || removedBytes >= CLEAR_BYTES);
    if (full || clear(KeyRange.row(marker.key().token(), marker.key().row()), null).isPresent()) {
      update(marker.partition(), copy -> copy.withUncleared(copy.uncleared() + 1));
    }
  }

  /** The cells must have been read in this transaction. */
  void remove(List<Cell> cells) throws SQLException {
    tables.table().delete(sql, cells.stream().map(Slot::of).toList());
    removedRows += cells.size();
    removedBytes += cells.stream().mapToLong(Cell::weight).sum();
    byPartition(cells)
        .forEach((partition, gone) ->
            update(partition, copy -> copy.with(copy.contents().plus(gone, -1, now))));
  }

  /** Removes cells that no erasure has covered, so their bytes may linger in the files. */
  void purge(List<Cell> cells) throws SQLException {
    remove(cells);
    purgedRows += cells.size();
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
