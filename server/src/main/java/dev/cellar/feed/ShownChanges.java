package dev.cellar.feed;

import dev.cellar.model.CellVersion;
import dev.cellar.model.Lifetime;
import dev.cellar.shard.PartitionChanges;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * {@link PartitionChanges} as consumers get them.
 *
 * @param previous for each cell the body that it replaced, or {@link FeedChange#GONE} if there is
 *     none. The list is empty if nobody asked, so that a page without them is as small as can be.
 */
public record ShownChanges(
    List<CellVersion> cells, List<Bytes> previous, long through, boolean complete) {
  /** One query brings this many small bodies at most, which bounds its memory. */
  private static final int PREDECESSORS_PER_QUERY = 512;

  /** Changes that are already {@link PartitionChanges#shown}, without previous bodies. */
  public static ShownChanges of(ReadView view, long datastore, PartitionChanges shown) {
    return new ShownChanges(
        view.withReplaced(datastore, shown.cells()), List.of(), shown.through(), shown.complete());
  }

  /** The first that fit in so many bytes with the bodies that they replaced, and at least one. */
  public ShownChanges withPrevious(
      ReadView view, long datastore, PartitionState partition, long maxBytes) {
    List<Bytes> bodies = new ArrayList<>();
    long bytes = 0;
    for (int from = 0; from < cells.size(); from += PREDECESSORS_PER_QUERY) {
      List<CellVersion> some =
          cells.subList(from, Math.min(cells.size(), from + PREDECESSORS_PER_QUERY));
      Map<Long, CellVersion> stored = predecessors(view, datastore, partition, some);
      for (CellVersion cell : some) {
        CellVersion before = showsPrevious(cell) ? stored.get(cell.replaces()) : null;
        if (before != null && !hasBodyOf(before, cell)) {
          before = null;
        }
        bytes += cell.weight() + (before == null ? 0 : before.size());
        if (bytes > maxBytes && !bodies.isEmpty()) {
          List<CellVersion> first = cells.subList(0, bodies.size());
          return new ShownChanges(first, bodies, first.getLast().position(), false);
        }
        Bytes body = before == null ? null : view.load(datastore, before).body();
        bodies.add(body == null ? FeedChange.GONE : body);
      }
    }
    return new ShownChanges(cells, bodies, through, complete);
  }

  public FeedChange get(int index) {
    CellVersion cell = cells.get(index);
    boolean without = previous.isEmpty() || cell.replaces() == CellVersion.NOTHING;
    return new FeedChange(cell, without ? null : previous.get(index));
  }

  public List<FeedChange> list() {
    return IntStream.range(0, cells.size()).mapToObj(this::get).toList();
  }

  public long weight() {
    return cells.stream().mapToLong(CellVersion::weight).sum()
        + previous.stream().mapToLong(Bytes::length).sum();
  }

  /** By position. Those that are among the changes themselves cost no query. */
  private static Map<Long, CellVersion> predecessors(
      ReadView view, long datastore, PartitionState partition, List<CellVersion> changes) {
    Map<Long, CellVersion> found = new HashMap<>();
    changes.forEach(change -> found.put(change.position(), change));
    List<Long> others =
        changes.stream()
            .filter(ShownChanges::showsPrevious)
            .map(CellVersion::replaces)
            .filter(position -> !found.containsKey(position))
            .toList();
    found.putAll(view.at(datastore, partition, others));
    return found;
  }

  /** An erasure's delete comes before the versions go, and must not pass one on meanwhile. */
  private static boolean showsPrevious(CellVersion change) {
    return change.replaces() > 0 && change.lifetimeSource() != Lifetime.Source.ERASURE;
  }

  /** Purging may have left a tombstone in the place of an expired version. */
  private static boolean hasBodyOf(CellVersion stored, CellVersion change) {
    return stored.isVersion() && !stored.deleted() && stored.key().equals(change.key());
  }
}
