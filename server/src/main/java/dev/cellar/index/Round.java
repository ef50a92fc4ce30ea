package dev.cellar.index;

import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import dev.cellar.shard.Changes;
import dev.cellar.shard.Part;
import dev.cellar.shard.View;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The changes that an indexer takes in one go, from all of a shard's partitions.
 *
 * @param reached by partition, its bookmark once these changes are indexed
 * @param backfilled how many versions were read for the backfill, in any column
 * @param now the time at which cells count as expired
 */
record Round(List<Step> steps, Map<Long, Bookmark> reached, int backfilled, long now) {
  private static final long MAX_BYTES = 4 << 20;

  /** A change, and the version before it. A large body of the latter is not loaded. */
  record Step(@Nullable Cell before, Cell change) {}

  /** Reads about {@code limit} versions, from the partitions that are furthest behind. */
  static Round read(View view, Index index, Indexer indexer, int limit) {
    long base = index.base().id();
    List<Part> behind =
        view.state().owned(base).stream()
            .filter(part -> part.notes().containsKey(Bookmark.noteName(index)))
            .filter(part -> indexer.through(part) < part.extent().lastPosition())
            .sorted(Comparator.comparingLong(indexer::through))
            .toList();
    List<Cell> changes = new ArrayList<>();
    Map<Long, Bookmark> reached = new HashMap<>();
    int versions = 0;
    int backfilled = 0;
    long bytes = 0;
    for (Part part : behind) {
      if (versions >= limit || bytes >= MAX_BYTES) {
        break;
      }
      Bookmark from = indexer.bookmark(part);
      List<Cell> seen = new ArrayList<>();
      Changes read =
          Changes.read(
              view,
              base,
              part,
              from.through(),
              cell ->
                  seen.add(cell)
                      && cell.isVersion()
                      && cell.key().column().equals(index.definition().column()),
              limit - versions,
              MAX_BYTES - bytes);
      seen.removeIf(cell -> cell.position() > read.through());
      changes.addAll(read.cells());
      versions += seen.size();
      backfilled += from.backfilling() ? seen.size() : 0;
      bytes += weight(read.cells());
      reached.put(
          part.id(),
          from.advanced(
              read.through(), (double) weight(seen) / Math.max(1, part.extent().bytes())));
    }
    return new Round(steps(view, base, changes), reached, backfilled, view.now());
  }

  private static List<Step> steps(View view, long base, List<Cell> changes) {
    Map<CellKey, Cell> latest = new HashMap<>();
    List<Step> steps = new ArrayList<>();
    for (Cell change : changes) {
      Cell before = latest.put(change.key(), change);
      if (before == null && change.version() > 1) {
        before = view.predecessor(base, change).orElse(null);
      }
      steps.add(new Step(before, change));
    }
    return steps;
  }

  private static long weight(List<Cell> cells) {
    return cells.stream().mapToLong(Cell::weight).sum();
  }
}
