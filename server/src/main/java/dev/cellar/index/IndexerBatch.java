package dev.cellar.index;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.shard.PartitionChanges;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.state.PartitionState;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The changes that an indexer takes in one go, from all of a shard's partitions.
 *
 * @param reached by partition, its cursor once these changes are indexed
 * @param backfilled how many versions were read for the backfill, in any column
 * @param now the time at which cells count as expired
 */
record IndexerBatch(
    List<Transition> transitions, Map<Long, IndexCursor> reached, int backfilled, long now) {
  private static final long MAX_BYTES = 4 << 20;

  /** A change, and the version before it. A large body of the latter is not loaded. */
  record Transition(@Nullable CellVersion before, CellVersion change) {}

  /** Reads about {@code limit} versions, from the partitions that are furthest behind. */
  static IndexerBatch read(ReadView view, IndexDescriptor index, Indexer indexer, int limit) {
    long base = index.base().id();
    List<PartitionState> behind =
        view.state().owned(base).stream()
            .filter(partition -> !indexer.unheld(partition) && indexer.behind(partition))
            .sorted(Comparator.comparingLong(indexer::through))
            .toList();
    List<CellVersion> changes = new ArrayList<>();
    Map<Long, IndexCursor> reached = new HashMap<>();
    int versions = 0;
    int backfilled = 0;
    long bytes = 0;
    for (PartitionState partition : behind) {
      if (versions >= limit || bytes >= MAX_BYTES) {
        break;
      }
      IndexCursor from = indexer.cursor(partition);
      List<CellVersion> seen = new ArrayList<>();
      PartitionChanges read =
          PartitionChanges.read(
              view,
              base,
              partition,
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
          partition.id(),
          from.advanced(
              read.through(), (double) weight(seen) / Math.max(1, partition.extent().bytes())));
    }
    return new IndexerBatch(transitions(view, base, changes), reached, backfilled, view.now());
  }

  private static List<Transition> transitions(ReadView view, long base, List<CellVersion> changes) {
    Map<CellKey, CellVersion> latest = new HashMap<>();
    List<Transition> transitions = new ArrayList<>();
    for (CellVersion change : changes) {
      CellVersion before = latest.put(change.key(), change);
      if (before == null && change.version() > 1) {
        before = view.predecessor(base, change).orElse(null);
      }
      transitions.add(new Transition(before, change));
    }
    return transitions;
  }

  private static long weight(List<CellVersion> cells) {
    return cells.stream().mapToLong(CellVersion::weight).sum();
  }
}
