package dev.cellar.query;

import dev.cellar.model.CellVersion;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A {@link Reduction} under way. One thread uses it at a time. */
interface Reducer {
  /** What a reducer has so far. It is sent between nodes, and kept in cursors. */
  record Partial(
      List<TopCells.Ranked> cells,
      Ordering.@Nullable Rank cutoff,
      List<Aggregation.Group> groups) {}

  /** Returns false, and takes nothing, if it has no room for the cell. */
  boolean add(CellVersion cell);

  /** Takes a page that has no more cells than there is {@link #room} for, whatever their size. */
  default void addAll(List<CellVersion> page) {
    page.forEach(this::add);
  }

  /** How many more cells it takes at most. */
  default int room() {
    return Integer.MAX_VALUE;
  }

  /** Whether the cells that it is given must have their bodies. */
  default boolean readsBodies() {
    return true;
  }

  /** What to ask of one of several shards' walks at once, such that all their results fit. */
  Reduction share(int lane, int lanes);

  Partial partial();

  /** Whether a cursor with its {@link #partial} fits in the body of a request. */
  default boolean fitsCursor() {
    return true;
  }

  /** The cells that it keeps, in order. */
  default List<CellVersion> cells() {
    return partial().cells().stream().map(TopCells.Ranked::cell).toList();
  }

  /** Takes in what a {@link #share} came to, or a cursor holds. */
  void merge(Partial partial);
}
