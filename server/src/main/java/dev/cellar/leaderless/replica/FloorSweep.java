package dev.cellar.leaderless.replica;

import static java.util.Objects.requireNonNull;

import dev.cellar.leaderless.ErasedRows;
import dev.cellar.leaderless.ReplicatedVersion;
import dev.cellar.leaderless.ring.RingLayout.Home;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Lifetime;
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
public final class FloorSweep {
  private final LocalStore store;
  private final Home home;
  private final RemovalBatchSize batchSize;
  private final CopyState.Purging purging;
  private @Nullable KeyRange rest;

  /** The last version dealt with, inside a history that is longer than a page. */
  private @Nullable CellVersion within;

  private long longCutoff;
  private boolean withinKept;

  public FloorSweep(LocalStore store, Home home) {
    this.store = store;
    this.home = home;
    batchSize = new RemovalBatchSize(store);
    purging = store.copy(home.partition()).purging();
    rest = KeyRange.of(home.range());
  }

  public void run() {
    while (rest != null) {
      store.change(this::page);
    }
  }

  private void page(StoreTransaction transaction) throws SQLException {
    int partition = home.partition();
    CopyState.Purging latest = transaction.copy(partition).purging();
    KeyRange range = requireNonNull(rest);
    // A marker must outlast all that it covers.
    if (latest.swept()
        || transaction.copy(partition).uncleared() > 0
        || !latest.floor().equals(purging.floor())
        || latest.missed() != purging.missed()) {
      rest = null;
      return;
    }
    int rows = batchSize.rows();
    List<CellVersion> page = store.tables().reader(transaction.sql()).outline(range, within, rows);
    Map<CellKey, List<CellVersion>> histories =
        page.stream().collect(Collectors.groupingBy(CellVersion::key));
    CellKey continued = within == null ? null : within.key();
    CellKey cut = page.size() < rows ? null : page.getLast().key();
    long earlierCutoff = longCutoff;
    boolean earlierKept = withinKept;
    List<CellVersion> removed = new ArrayList<>();
    List<CellVersion> replacements = new ArrayList<>();
    long due = Long.MAX_VALUE;
    PurgeFloor floor = purging.floor();
    for (var history : histories.entrySet()) {
      long cutoff;
      if (purging.missed()) {
        cutoff = floor.version();
      } else if (history.getKey().equals(continued)) {
        cutoff = earlierCutoff;
      } else if (history.getKey().equals(cut)) {
        longCutoff = store.tables().cutoff(transaction.sql(), history.getKey(), floor);
        cutoff = longCutoff;
      } else {
        cutoff = floor.cutoff(history.getValue());
      }
      boolean onKept = history.getKey().equals(continued) && earlierKept;
      for (CellVersion cell : history.getValue()) {
        PurgeFloor.Fate fate = floor.fate(cell, cutoff, onKept);
        onKept = fate == PurgeFloor.Fate.KEEP;
        if (onKept) {
          due =
              Math.min(
                  due, PurgeFloor.dueAt(cell, cell.version() > floor.version() ? floor.keep() : 0));
        } else if (fate == PurgeFloor.Fate.REMOVE) {
          removed.add(cell);
          if (ErasedRows.isMarker(cell) && !purging.missed()) {
            replacements.add(ErasedRows.recordOf(cell, home));
          }
        } else if (!cell.deleted()) {
          removed.add(cell);
          Lifetime lifetime = ReplicatedVersion.lifetimeOf(cell);
          replacements.add(
              ReplicatedVersion.version(cell.key(), partition, cell.version(), lifetime, null));
        }
      }
      withinKept = history.getKey().equals(cut) ? onKept : withinKept;
    }

    if (purging.missed()) {
      transaction.remove(removed); // It may have missed a marker too.
    } else {
      transaction.purge(removed);
    }
    transaction.add(
        replacements.stream().map(cell -> new ReplicatedVersion(cell, null)).toList(), 0);
    long next = due;
    transaction.update(
        partition,
        copy ->
            copy.with(
                cut == null ? copy.purging().dueBy(next).finished() : copy.purging().dueBy(next)));
    within = cut == null ? null : page.getLast();
    rest = cut == null ? null : range;
  }
}
