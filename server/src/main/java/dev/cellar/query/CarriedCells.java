package dev.cellar.query;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.cells.CellService;
import dev.cellar.index.BaseCells;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Outcome;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.Snapshot;
import dev.cellar.shard.cells.ReadVersion;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Checks the cells that a cursor has carried from earlier requests, since they may be erased. */
record CarriedCells(CellService cells, DatastoreDescriptor datastore, ReadConsistency consistency) {
  /** The cells of a page, less those that came from the cursor and are no longer stored. */
  List<CellVersion> stillStored(List<CellVersion> page, Reducer.Partial cursor, Snapshot snapshot) {
    Set<CellKey> doubtful = new HashSet<>();
    cursor.cells().forEach(it -> doubtful.add(it.cell().key()));
    List<CellVersion> carried = page.stream().filter(it -> doubtful.contains(it.key())).toList();
    if (datastore.settings().leaderless()) {
      // A few at a time, since each answer has a body.
      for (int from = 0; from < carried.size(); from += 100) {
        onRing(carried.subList(from, Math.min(carried.size(), from + 100)), doubtful);
      }
    } else {
      new BaseCells(cells.router(), datastore)
          .forEachLive(
              carried.stream().map(CellVersion::key).toList(),
              snapshot,
              cell -> doubtful.remove(cell.key()));
    }
    return page.stream().filter(it -> !doubtful.contains(it.key())).toList();
  }

  /** A ring has no snapshots, so a cell that has changed is looked for among its versions. */
  private void onRing(List<CellVersion> carried, Set<CellKey> doubtful) {
    List<CellOp> gets = carried.stream().map(it -> CellOp.get(it.key())).toList();
    List<Outcome> latest = cells.run(datastore, gets, false, consistency).outcomes();
    for (int i = 0; i < carried.size(); i++) {
      CellVersion cell = carried.get(i);
      Outcome found =
          latest.get(i) instanceof Outcome.Found(var now) && now.version() == cell.version()
              ? latest.get(i)
              : cells.version(
                  datastore,
                  new ReadVersion(datastore.id(), cell.key(), cell.version(), 0, consistency));
      if (found instanceof Outcome.Found) {
        doubtful.remove(cell.key());
      } else if (found instanceof Outcome.Failed(var problem)
          && problem.code() != ErrorCode.CELL_NOT_FOUND) {
        throw problem.exception();
      }
    }
  }
}
