package dev.cellar.index;

import dev.cellar.model.CellVersion;
import dev.cellar.model.Lifetime;
import dev.cellar.shard.PartitionChanges;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The changes that an indexer takes in one go, from all of a shard's partitions.
 *
 * @param backfilled how many versions were read for a backfill, in any column
 * @param complete whether it left nothing to read
 * @param erasure whether it has a tombstone of an erasure, which waits for the cursors
 * @param now the time at which cells count as expired
 */
record IndexerBatch(
    List<Slice> slices, int backfilled, boolean complete, boolean erasure, long now) {
  private static final long MAX_BYTES = 4 << 20;

  /** A change, and the version that it replaced. A large body of the latter is not loaded. */
  record Transition(@Nullable CellVersion before, CellVersion change) {}

  /**
   * The changes of one partition.
   *
   * @param cursors where each index that was behind stood before them
   * @param share how much of the partition's bytes they are
   */
  record Slice(
      long partition,
      Map<IndexFeed, IndexCursor> cursors,
      List<Transition> transitions,
      long through,
      double share) {}

  private record Behind(PartitionState partition, List<IndexFeed> feeds, long after) {}

  /** Reads about {@code limit} versions, from those of the chosen partitions that trail most. */
  static IndexerBatch read(
      ReadView view, long base, Predicate<Long> chosen, List<IndexFeed> feeds, int limit) {
    List<IndexDefinition> definitions = feeds.stream().map(it -> it.index.definition()).toList();
    List<Slice> slices = new ArrayList<>();
    int versions = 0;
    int backfilled = 0;
    long bytes = 0;
    boolean complete = true;
    boolean erasure = false;
    List<PartitionState> partitions =
        view.state().owned(base).stream().filter(it -> chosen.test(it.id())).toList();
    for (Behind next : behind(partitions, feeds)) {
      if (versions >= limit || bytes >= MAX_BYTES) {
        complete = false;
        break;
      }
      PartitionState partition = next.partition;
      List<CellVersion> seen = new ArrayList<>();
      PartitionChanges read =
          PartitionChanges.read(
              view,
              base,
              partition,
              next.after,
              cell ->
                  seen.add(cell) && cell.isVersion() && anyTakes(definitions, cell.key().column()),
              limit - versions,
              MAX_BYTES - bytes);
      seen.removeIf(cell -> cell.position() > read.through());
      Map<IndexFeed, IndexCursor> cursors = new LinkedHashMap<>();
      next.feeds.forEach(feed -> cursors.put(feed, feed.cursor(partition)));
      versions += seen.size();
      backfilled += cursors.values().stream().anyMatch(IndexCursor::backfilling) ? seen.size() : 0;
      bytes += weight(read.cells());
      complete &= read.complete();
      erasure |= seen.stream().anyMatch(it -> it.lifetimeSource() == Lifetime.Source.ERASURE);
      slices.add(
          new Slice(
              partition.id(),
              cursors,
              transitions(view, base, partition, read.cells()),
              read.through(),
              (double) weight(seen) / Math.max(1, partition.extent().bytes())));
    }
    return new IndexerBatch(slices, backfilled, complete, erasure, view.now());
  }

  private static boolean anyTakes(List<IndexDefinition> definitions, Bytes column) {
    for (IndexDefinition definition : definitions) {
      if (definition.takes(column)) {
        return true;
      }
    }
    return false;
  }

  private static List<Behind> behind(List<PartitionState> partitions, List<IndexFeed> feeds) {
    List<Behind> behind = new ArrayList<>();
    for (PartitionState partition : partitions) {
      List<IndexFeed> trailing =
          feeds.stream().filter(it -> it.behind(partition) && !it.unheld(partition)).toList();
      trailing.stream()
          .mapToLong(feed -> feed.through(partition))
          .min()
          .ifPresent(after -> behind.add(new Behind(partition, trailing, after)));
    }
    behind.sort(Comparator.comparingLong(Behind::after));
    return behind;
  }

  /** A version that has been purged was never indexed, or its successor has been already. */
  private static List<Transition> transitions(
      ReadView view, long base, PartitionState partition, List<CellVersion> changes) {
    List<Long> wanted = changes.stream().map(CellVersion::replaces).filter(it -> it > 0).toList();
    Map<Long, CellVersion> replaced = new HashMap<>();
    if (!wanted.isEmpty()) {
      changes.forEach(change -> replaced.put(change.position(), change));
      replaced.putAll(
          view.at(
              base, partition, wanted.stream().filter(it -> !replaced.containsKey(it)).toList()));
    }
    List<Transition> transitions = new ArrayList<>(changes.size());
    for (CellVersion change : changes) {
      CellVersion before =
          change.replaces() == CellVersion.UNRECORDED && change.version() > 1
              ? view.predecessor(base, change).orElse(null)
              : replaced.get(change.replaces());
      transitions.add(new Transition(before, change));
    }
    return transitions;
  }

  private static long weight(List<CellVersion> cells) {
    return cells.stream().mapToLong(CellVersion::weight).sum();
  }
}
