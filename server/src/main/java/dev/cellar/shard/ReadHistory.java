package dev.cellar.shard;

import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.KeyRange;
import dev.cellar.raft.Message;
import java.util.List;

/** Reads a cell's versions from one downwards, tombstones included and expired ones left out. */
public record ReadHistory(
    long datastore, CellKey key, long fromVersion, int limit, Consistency consistency)
    implements Message.Query<ReadHistory.Page> {

  /** {@code more} says whether older versions follow. */
  public record Page(List<Cell> cells, boolean more) {}

  Page run(Replica replica) {
    return replica.read(
        consistency,
        view -> {
          view.owner(datastore, key.token());
          return view.queryTogether(
              datastore,
              KeyRange.row(key.token(), key.row()),
              reader -> {
                List<Cell> found = reader.unexpired(key, fromVersion, view.now(), limit + 1);
                long hidden =
                    found.isEmpty()
                        ? 0
                        : view.hiddenThrough(reader, key, found.getLast().version());
                List<Cell> visible =
                    found.stream()
                        .filter(cell -> !view.expired(cell) && cell.version() > hidden)
                        .toList();
                List<Cell> page =
                    reader.loadUpTo(
                        visible.subList(0, Math.min(limit, visible.size())), Scan.PAGE_BYTES);
                return new Page(page, page.size() < visible.size());
              });
        });
  }
}
