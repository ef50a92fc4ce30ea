package dev.cellar.shard.scan;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Snapshot;
import dev.cellar.shard.ReadView;
import dev.cellar.sql.CellReader;
import dev.cellar.sql.Database;
import dev.cellar.sql.ScanReader;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads cells by the index of keys. It needs no memory of earlier pages, so it always works. */
final class KeyOrder {
  /** With more versions to a cell than this, it is cheaper to fetch only those that count. */
  private static final int FEW_VERSIONS = 4;

  private final Walk walk;
  private final ReadView view;
  private final ScanPlace place;
  private final boolean descending;
  private final Snapshot snapshot;

  private boolean longHistories;

  KeyOrder(Walk walk, ScanPlace place) {
    this.walk = walk;
    this.place = place;
    view = walk.view;
    descending = walk.request.descending();
    snapshot = view.snapshot();
  }

  /** Reads keys at the start of the place, which this shard owns. Returns what is left. */
  @Nullable ScanPlace read(KeyRange here) {
    return view.queryAtSnapshot(walk.request.datastore(), here, reader -> read(reader, here));
  }

  private @Nullable ScanPlace read(CellReader reader, KeyRange here) throws SQLException {
    KeyRange rest = place.rest();
    do {
      KeyRange range = rest.intersect(here);
      ScanReader.Versions stored =
          new ScanReader(reader)
              .inKeyOrder(range, descending, walk.statementRows(), snapshot.time(), longHistories);
      walk.count(stored.rows());
      List<CellVersion> versions = stored.found();
      int cells = 0;
      for (int from = 0, to; from < versions.size(); from = to, cells++) {
        CellKey key = versions.get(from).key();
        to = from + 1;
        while (to < versions.size() && versions.get(to).key().equals(key)) {
          to++;
        }
        CellVersion cell = visible(reader, versions.subList(from, to));
        if (cell != null && !walk.offer(cell, it -> load(reader, it))) {
          return place.narrowedTo(
              from == 0 ? rest : rest.past(versions.get(from - 1).key(), descending));
        }
      }
      if (stored.last() == null) {
        return place.beyond(here, descending);
      }
      rest = rest.past(stored.last(), descending);
      longHistories = stored.rows() > FEW_VERSIONS * cells;
    } while (!walk.over());
    return place.narrowedTo(rest);
  }

  /** Of one cell's versions, the one to give, if any. */
  private @Nullable CellVersion visible(CellReader reader, List<CellVersion> versions)
      throws SQLException {
    CellVersion cell = null;
    for (CellVersion other : versions) {
      if (other.isVersion()
          && snapshot.includes(other)
          && (cell == null || cell.version() < other.version())) {
        cell = other;
      }
    }
    if (cell == null) {
      if (snapshot.named()) {
        view.checkNotTrimmed(reader, versions.getFirst().key(), snapshot.time());
      }
      return null;
    }
    boolean given = place.stored() != null && cell.position() >= place.stored().below();
    return given || !view.live(cell) || (snapshot.named() && view.hiddenThrough(reader, cell) != 0)
        ? null
        : cell;
  }

  private static CellVersion load(CellReader reader, CellVersion cell) {
    try {
      return reader.load(cell);
    } catch (SQLException e) {
      throw Database.failed(e);
    }
  }
}
