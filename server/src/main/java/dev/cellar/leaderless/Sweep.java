package dev.cellar.leaderless;

import static java.util.Objects.requireNonNull;

import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.KeyRange;
import dev.cellar.leaderless.Layout.Home;
import dev.cellar.storage.Sql;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Removes from one copy what its floor purges. A cell's versions go oldest first, so none is ever
 * uncovered. After a restart it begins again and comes to the same result.
 */
final class Sweep {
  private final Store store;
  private final Home home;
  private final Pace pace;
  private final Copy.Purging purging;
  private @Nullable KeyRange rest;

  /** The last version dealt with, inside a history that is longer than a page. */
  private @Nullable Cell within;

  private long longCutoff;
  private boolean withinKept;

  Sweep(Store store, Home home) {
    this.store = store;
    this.home = home;
    pace = new Pace(store);
    purging = store.copy(home.partition()).purging();
    rest = KeyRange.of(home.range());
  }

  void run() {
    while (rest != null) {
      store.change(this::page);
    }
  }

  private void page(Transaction transaction) throws SQLException {
    int partition = home.partition();
    Copy.Purging latest = transaction.copy(partition).purging();
    KeyRange range = requireNonNull(rest);
    // A marker must outlast all that it covers.
    if (latest.swept()
        || transaction.copy(partition).uncleared() > 0
        || !latest.floor().equals(purging.floor())
        || latest.missed() != purging.missed()) {
      rest = null;
      return;
    }
    int rows = pace.rows();
    List<Cell> page = store.tables().reader(transaction.sql()).outline(range, within, rows);
    Map<CellKey, List<Cell>> histories = page.stream().collect(Collectors.groupingBy(Cell::key));
    CellKey continued = within == null ? null : within.key();
    CellKey cut = page.size() < rows ? null : page.getLast().key();
    long earlierCutoff = longCutoff;
    boolean earlierKept = withinKept;
    List<Cell> doomed = new ArrayList<>();
    List<Cell> replacements = new ArrayList<>();
    long due = Long.MAX_VALUE;
    Floor floor = purging.floor();
    for (var history : histories.entrySet()) {
      long cutoff;
      if (purging.missed()) {
        cutoff = floor.version();
      } else if (history.getKey().equals(continued)) {
        cutoff = earlierCutoff;
      } else if (history.getKey().equals(cut)) {
        longCutoff = cutoffOf(transaction.sql(), history.getKey());
        cutoff = longCutoff;
      } else {
        cutoff = floor.cutoff(history.getValue());
      }
      boolean onKept = history.getKey().equals(continued) && earlierKept;
      for (Cell cell : history.getValue()) {
        Floor.Fate fate = floor.fate(cell, cutoff, onKept);
        onKept = fate == Floor.Fate.KEEP;
        if (onKept) {
          due =
              Math.min(due, Floor.dueAt(cell, cell.version() > floor.version() ? floor.keep() : 0));
        } else if (fate == Floor.Fate.REMOVE) {
          doomed.add(cell);
          if (ErasedRows.isMarker(cell) && !purging.missed()) {
            replacements.add(ErasedRows.recordOf(cell, home));
          }
        } else if (!cell.deleted()) {
          doomed.add(cell);
          replacements.add(
              Entry.version(cell.key(), partition, cell.version(), Entry.lifetimeOf(cell), null));
        }
      }
      withinKept = history.getKey().equals(cut) ? onKept : withinKept;
    }

    if (purging.missed()) {
      transaction.remove(doomed); // It may have missed a marker too.
    } else {
      transaction.purge(doomed);
    }
    transaction.add(replacements.stream().map(cell -> new Entry(cell, null)).toList(), 0);
    long next = due;
    transaction.update(
        partition,
        copy ->
            copy.with(
                cut == null ? copy.purging().dueBy(next).finished() : copy.purging().dueBy(next)));
    within = cut == null ? null : page.getLast();
    rest = cut == null ? null : range;
  }

  /** The same as {@link Floor#cutoff}, for a history that is not all in memory. */
  private long cutoffOf(Sql sql, CellKey key) throws SQLException {
    Floor floor = purging.floor();
    long surplus =
        floor.keep() == 0
            ? 0
            : store.tables().versionBelow(sql, key, floor.version(), floor.keep());
    return Math.max(surplus, store.tables().highestDead(sql, key, floor));
  }
}
