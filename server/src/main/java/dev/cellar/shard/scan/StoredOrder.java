package dev.cellar.shard.scan;

import static java.util.Objects.requireNonNull;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.TokenRange;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.retention.Trimming;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.store.ScanCache;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Reads one whole partition as the table stores it, which costs the database far less than key
 * order. It goes from the newest row to the oldest, so the first version that it meets of a cell is
 * the latest, and it remembers the cells that have older ones.
 *
 * <p>The statements need no common snapshot, since purging never uncovers an older version.
 */
final class StoredOrder {
  /** Smaller partitions are cheaper to read many to a statement. */
  private static final long LEAST_BYTES = 64 << 10;

  private final Walk walk;
  private final ReadView view;
  private final long datastore;
  private final PartitionState part;
  private final KeyRange rest;
  private final ScanPlace.Stored start;
  private final ReplacedCells replaced;

  private StoredOrder(Walk walk, PartitionState part, ScanPlace place, ReplacedCells replaced) {
    this.walk = walk;
    this.part = part;
    this.replaced = replaced;
    view = walk.view;
    datastore = walk.request.datastore();
    rest = place.rest();
    start = requireNonNull(place.stored());
  }

  /**
   * Whether it may read a partition. Only key order can tell that a time which a user names has
   * been trimmed, or is hidden by an expiry of format 1.
   */
  static boolean suits(ReadView view, PartitionState part) {
    PartitionState.Extent extent = part.extent();
    boolean hiding =
        extent.latestExpiry() != 0 && extent.hidingThrough() != PartitionState.Extent.HIDING_NONE;
    return extent.bytes() >= LEAST_BYTES
        && view.snapshot().fixed()
        && !(view.snapshot().named() && (hiding || part.notes().containsKey(Trimming.NOTE)));
  }

  /** Null if the rest of the partition must be read in key order. */
  static @Nullable StoredOrder resume(
      Walk walk,
      PartitionState part,
      ScanPlace place,
      Function<TokenRange, ReplacedCells> memories) {
    ScanPlace.Stored stored = requireNonNull(place.stored());

    if (!place.rest().from().equals(CellKey.first(part.range().from()))
        || !Objects.equals(stored.end(), part.range().to())
        || !suits(walk.view, part)) {
      return null;
    }
    ReplacedCells replaced = memories.apply(part.range());
    return replaced.serves(stored.below()) ? new StoredOrder(walk, part, place, replaced) : null;
  }

  /** Returns what is left. */
  @Nullable ScanPlace read() {
    UnaryOperator<CellVersion> load = cell -> view.load(datastore, cell);
    long below = start.below();
    List<PartitionState.Segment> segments = part.segments();
    for (int i = segments.size() - 1; i >= 0; i--) {
      long floor = i == 0 ? 0 : segments.get(i - 1).lastPosition();
      below = Math.min(below, segments.get(i).lastPosition() + 1);
      while (below > floor + 1) {
        ScanCache.Stretch stretch = fetch(segments.get(i).partition(), floor, below);
        below = Math.max(floor + 1, stretch.from());
        for (CellVersion cell : replaced.latestAmong(stretch.rows(), below)) {
          if (view.live(cell) && !walk.offer(cell, load)) {
            return at(cell.position() + 1);
          }
        }
        if (below > 1 && (walk.over() || !replaced.serves(below))) {
          return at(below);
        }
      }
    }
    return ScanPlace.at(rest).beyond(KeyRange.of(part.range()), false);
  }

  private ScanCache.Stretch fetch(long partition, long after, long below) {
    int limit = walk.statementRows();
    ScanCache cache = view.scanCache();
    ScanCache.Stretch stretch =
        cache
            .find(datastore, partition, below, limit)
            .orElseGet(() ->
                view.queryAtSnapshot(
                    datastore,
                    rest,
                    reader -> cache.read(reader, part.id(), partition, after, below, limit)));
    walk.count(Math.max(stretch.rows().size(), 16));
    return stretch;
  }

  private ScanPlace at(long below) {
    return new ScanPlace(rest, new ScanPlace.Stored(start.end(), below));
  }
}
