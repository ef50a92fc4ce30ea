package dev.cellar.query;

import dev.cellar.index.IndexHits;
import dev.cellar.model.Snapshot;
import dev.cellar.shard.scan.ScanPlace;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Yields the cells that a query chooses, each once. */
interface CellSource {
  /**
   * Where a source goes on.
   *
   * @param open the ranges that are left, in order
   * @param mark null unless an index is read
   * @param bytes the weight of the cells that have been looked at
   */
  record Place(Snapshot snapshot, List<ScanPlace> open, IndexHits.@Nullable Mark mark, long bytes) {
    Place at(Snapshot other) {
      return new Place(other, open, mark, bytes);
    }
  }

  /** Gives the reducer some more cells, in a bounded time. */
  void advance(Reducer reducer);

  /** Null once there are no more. */
  @Nullable Place rest();

  /** The start of the same cells, at the same snapshot. */
  Place again();

  /** It is fixed after the first advance, except on a leaderless datastore. */
  Snapshot snapshot();
}
