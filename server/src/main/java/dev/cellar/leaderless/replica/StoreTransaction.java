package dev.cellar.leaderless.replica;

import static dev.cellar.leaderless.ReplicatedVersion.fingerprintOf;
import static java.util.Objects.requireNonNull;

import dev.cellar.leaderless.ErasedRows;
import dev.cellar.leaderless.ReplicatedVersion;
import dev.cellar.leaderless.ReplicatedVersion.Receipt;
import dev.cellar.leaderless.coordinator.LeaderlessCells;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.sql.CellReader;
import dev.cellar.sql.Slot;
import dev.cellar.sql.Sql;
import dev.cellar.util.Bytes;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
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

/** One change to a {@link LocalStore}. It keeps each partition's digest in step with its rows. */
public final class StoreTransaction {
  private static final int CLEAR_ROWS = 1000;
  private static final long CLEAR_BYTES = 32 << 20;

  private final Sql sql;
  private final LocalTables tables;
  private final List<CopyState> before;
  private final long now;
  private final Map<Integer, CopyState> changed = new HashMap<>();
  private final List<CellVersion> markers = new ArrayList<>();
  private long purgedRows;
  private long inserted;
  private long removedRows;
  private long removedBytes;

  StoreTransaction(Sql sql, LocalTables tables, List<CopyState> before, long now) {
    this.sql = sql;
    this.tables = tables;
    this.before = before;
    this.now = now;
  }

  public Sql sql() {
    return sql;
  }

  Map<Integer, CopyState> changed() {
    return changed;
  }

  /** The markers that were new here. */
  List<CellVersion> markers() {
    return markers;
  }

  long inserted() {
    return inserted;
  }

  /** Whether it took a marker, or removed anything that may have been erased. */
  boolean erased() {
    return removedRows > purgedRows || !markers.isEmpty();
  }

  public CopyState copy(long partition) {
    return changed.getOrDefault((int) partition, before.get((int) partition));
  }

  public void update(long partition, UnaryOperator<CopyState> change) {
    changed.put((int) partition, change.apply(copy(partition)));
  }

  /**
   * Adds the versions that are new here. The result does not depend on the order in which versions
   * arrive. {@code keep} is the datastore's {@code keepVersions}.
   */
  public void add(List<ReplicatedVersion> entries, int keep) throws SQLException {
    List<Receipt> arriving =
        entries.stream().map(ReplicatedVersion::receipt).filter(Objects::nonNull).toList();
    List<Receipt> known =
        tables.receiptsOf(sql, arriving.stream().map(Receipt::digest).distinct().toList());
    Map<Bytes, Set<Receipt>> attempts =
        Stream.concat(known.stream(), arriving.stream())
            .collect(Collectors.groupingBy(Receipt::digest, Collectors.toSet()));
    CellReader reader = tables.reader(sql);
    Map<CellKey, CellVersion> latest =
        reader.latest(
            ErasedRows.withMarkerKeys(entries.stream().map(entry -> entry.cell().key()).toList()));
    ErasedRows erased = ErasedRows.of(latest.values());
    entries.forEach(entry -> erased.add(entry.cell()));
    Map<LeaderlessCells.Mark, CellVersion> added = new LinkedHashMap<>();
    Map<Long, CellVersion> removed = new HashMap<>();
    List<Receipt> receipts = new ArrayList<>();
    for (ReplicatedVersion entry : entries) {
      CellVersion cell = entry.cell();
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
                .ifPresent(old -> removed.put(fingerprintOf(old), old));
          }
        }
        receipts.add(receipt);
      }
      if (erased.covers(cell) || (receipt != null && receipt.refused())) {
        continue;
      }

      CellVersion highest = latest.get(cell.key());
      Optional<CellVersion> stored =
          highest == null || highest.version() < cell.version()
              ? Optional.empty()
              : reader.version(cell.key(), cell.version());

      if (stored.isEmpty() || fingerprintOf(stored.get()) < entry.fingerprint()) {
        stored.ifPresent(old -> removed.put(fingerprintOf(old), old));
        added.merge(LeaderlessCells.Mark.of(cell), cell, ReplicatedVersion::tieBreak);
      }
    }
    remove(List.copyOf(removed.values()));
    tables.table().insert(sql, added.values());
    tables.insertReceipts(sql, receipts);
    count(added.values(), keep);
    inserted += added.size();

    for (CellVersion cell : added.values()) {
      if (ErasedRows.isMarker(cell)) {
        clearRowOf(cell);
      }
    }
  }

  /**
   * Removes what markers cover from one page of a range. Returns the version to go on after, unless
   * that was the last page.
   */
  Optional<CellVersion> clear(KeyRange range, @Nullable CellVersion after) throws SQLException {
    CellReader reader = tables.reader(sql);
    List<CellVersion> found = reader.outline(range, after, CLEAR_ROWS);
    List<CellVersion> page = CellVersion.fitting(found, CLEAR_BYTES);
    List<CellKey> markerKeys =
        page.stream().map(cell -> ErasedRows.markerKey(cell.key())).distinct().toList();
    ErasedRows erased = ErasedRows.of(reader.latest(markerKeys).values());
    remove(page.stream().filter(erased::covers).toList());
    return page.size() < found.size() || found.size() == CLEAR_ROWS
        ? Optional.of(page.getLast())
        : Optional.empty();
  }

  /** Other writes wait for this commit, so much is left to {@link LocalStore#finishErasures}. */
  private void clearRowOf(CellVersion marker) throws SQLException {
    markers.add(marker);
    // A record covers no more than an earlier record of the same row.
    boolean full =
        !ErasedRows.isRecord(marker) && (removedRows >= CLEAR_ROWS || removedBytes >= CLEAR_BYTES);
    if (full || clear(KeyRange.row(marker.key().token(), marker.key().row()), null).isPresent()) {
      update(marker.partition(), copy -> copy.withUncleared(copy.uncleared() + 1));
    }
  }

  /** The cells must have been read in this transaction. */
  public void remove(List<CellVersion> cells) throws SQLException {
    tables.table().delete(sql, cells.stream().map(Slot::of).toList());
    removedRows += cells.size();
    removedBytes += cells.stream().mapToLong(CellVersion::weight).sum();
    byPartition(cells)
        .forEach((partition, gone) ->
            update(partition, copy -> copy.with(copy.contents().plus(gone, -1, now))));
  }

  /** Removes cells that no erasure has covered, so their bytes may linger in the files. */
  void purge(List<CellVersion> cells) throws SQLException {
    remove(cells);
    purgedRows += cells.size();
  }

  /** Enters rows of the table in their partitions' digests. */
  public void count(Collection<CellVersion> cells, int keep) {
    byPartition(cells)
        .forEach((partition, own) -> {
          long due =
              own.stream().mapToLong(cell -> PurgeFloor.dueAt(cell, keep)).min().orElseThrow();
          update(
              partition,
              copy -> copy.with(copy.contents().plus(own, 1, now)).with(copy.purging().dueBy(due)));
        });
  }

  private static Map<Long, List<CellVersion>> byPartition(Collection<CellVersion> cells) {
    return cells.stream().collect(Collectors.groupingBy(CellVersion::partition));
  }
}
