package dev.cellar.shard.retention;

import dev.cellar.model.CellVersion;
import dev.cellar.model.ReadConsistency;
import dev.cellar.shard.PartitionChanges;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.retention.PurgeStep.Progress;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.PartitionState;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;

/**
 * Bounds what listings keep from purging in each datastore of a shard: so many bytes, or a quarter
 * of the datastore if that is more. Past that, the oldest listings lose their hold.
 */
final class HoldLimit {
  static final long BYTES = 256L << 20;

  private static final int ROUND_ROWS = 16_000;
  private static final long BUCKET_MICROS = 1_000_000;

  private final long leastBytes;
  private final Map<Long, Overwrites> overwrites = new HashMap<>();

  HoldLimit(long leastBytes) {
    this.leastBytes = leastBytes;
  }

  /**
   * The bytes that a partition has grown by, over a stretch, where trimming would have kept it
   * level.
   */
  private static final class Overwrites {
    private final NavigableMap<Long, Long> bytesByTime = new TreeMap<>();
    private long from;
    private long through;
    private long size = -1;

    void startAt(long position) {
      if (position < from) {
        bytesByTime.clear();
        through = 0;
      }
      bytesByTime.headMap(position).clear();
      from = position;
      through = Math.max(through, position);
    }

    void add(PartitionChanges changes, int keep) {
      for (CellVersion cell : changes.cells()) {
        if (cell.version() > keep) {
          add(cell.position(), cell.weight());
        }
      }
      through = changes.through();
    }

    /** An index has no changes to read, so all its growth counts. */
    void grownTo(long bytes, long now) {
      if (size >= 0 && bytes > size) {
        add(now, bytes - size);
      }
      size = bytes;
    }

    private void add(long time, long bytes) {
      // Buckets widen as they become many, which bounds their number over any time.
      long width = BUCKET_MICROS << Math.min(20, bytesByTime.size() / 16);
      Long last = bytesByTime.floorKey(time);
      bytesByTime.merge(last != null && time - last < width ? last : time, bytes, Long::sum);
    }

    long bytes() {
      return bytesByTime.values().stream().mapToLong(Long::longValue).sum();
    }
  }

  Progress step(ShardReplica replica, DatastoreState known, Function<PartitionState, Expiry> of) {
    long datastore = known.definition().id();
    if (size(known) <= leastBytes || held(known, replica.state().clock()).isEmpty()) {
      known.parts().forEach(partition -> overwrites.remove(partition.id()));
      return Progress.NONE;
    }
    Measure measure = replica.read(ReadConsistency.STRONG, view -> measure(view, datastore, of));
    if (measure.releaseBefore != 0) {
      replica.submit(context -> {
        for (PartitionState partition : held(context.state().datastore(datastore), context.now())) {
          ListingHolds.release(context, datastore, partition, measure.releaseBefore);
        }
        return true;
      });
    }
    return new Progress(measure.rows, 0, 0, 0, measure.rows >= ROUND_ROWS);
  }

  /** {@code releaseBefore} is 0 while the datastore is within its bound. */
  record Measure(int rows, long releaseBefore) {}

  Measure measure(ReadView view, long datastore, Function<PartitionState, Expiry> of) {
    DatastoreState state = view.state().datastore(datastore);
    Trimming trimming = Trimming.byCount(state.definition().settings());
    int keep = trimming.keep();
    long oldest = view.now();
    long bytes = 0;
    int rows = 0;
    for (PartitionState partition : held(state, view.now())) {
      long horizon = ListingHolds.horizon(partition, view.now());
      oldest = Math.min(oldest, horizon);
      bytes += of.apply(partition).expiredBytes(horizon, view.now());
      if (keep > 0 || state.isIndex()) {
        Overwrites counted = overwrites.computeIfAbsent(partition.id(), _ -> new Overwrites());
        counted.startAt(Math.max(horizon, trimming.position(partition)));
        if (state.isIndex()) {
          counted.grownTo(partition.extent().bytes(), view.now());
        } else if (rows < ROUND_ROWS) {
          PartitionChanges changes =
              PartitionChanges.outline(
                  view, datastore, partition, counted.through, Long.MAX_VALUE, ROUND_ROWS - rows);
          counted.add(changes, keep);
          rows += changes.cells().size();
        }
        bytes += counted.bytes();
      }
    }
    boolean over = bytes > Math.max(leastBytes, size(state) / 4);
    return new Measure(rows, over ? oldest + (view.now() - oldest + 1) / 2 : 0);
  }

  /** Forgets all other partitions. */
  void retain(Set<Long> partitions) {
    overwrites.keySet().retainAll(partitions);
  }

  private static long size(DatastoreState state) {
    return state.parts().stream().mapToLong(partition -> partition.extent().bytes()).sum();
  }

  private static List<PartitionState> held(DatastoreState state, long now) {
    return state.parts().stream()
        .filter(partition -> partition.settled() && ListingHolds.horizon(partition, now) < now)
        .toList();
  }
}
