package dev.cellar.shard;

import dev.cellar.catalog.NodeReport;
import dev.cellar.model.CellKey;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.Bytes;
import dev.cellar.util.Environment;
import dev.cellar.util.SharedMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Measures each partition's load, its hottest shard key, and how long writes take. */
public final class LoadTracker {
  private static final double AVERAGE_SECONDS = 60;

  /** Below this many operations a second, no key is worth naming. */
  private static final double HOT_LOAD = 100;

  /** A load below this counts as none, so that an idle partition's figures come to rest. */
  private static final double LEAST_LOAD = 0.001;

  /** Only the partitions that have had traffic lately, or have a huge key. */
  private final Map<Long, Meter> meters = new ConcurrentHashMap<>();

  private ShardState seen = ShardState.EMPTY;
  private SharedMap<Long, NodeReport.PartitionLoad> loads = SharedMap.empty();

  private long measuredAt = Environment.current().nanoTime();
  private volatile double recentNanos;
  private volatile double usualNanos;

  public void record(ShardState state, long datastore, CellKey key) {
    PartitionState part = state.partitionAt(datastore, key.token());
    if (part != null) {
      meter(part).record(key);
    }
  }

  /** Racing updates lose a sample, which does no harm. */
  void recordWrite(long nanos) {
    double recent = recentNanos;
    double usual = usualNanos;
    recentNanos = recent + (nanos - recent) / 32;
    usualNanos = usual == 0 ? nanos : usual + (nanos - usual) / 8192;
  }

  /** Whether writes lately take well over their usual time. */
  public boolean latencyRaised() {
    return recentNanos > 20e6 && recentNanos > 2 * usualNanos;
  }

  /** Names a row of the one shard key that keeps a partition from being split. */
  public void foundHugeKey(PartitionState part, Bytes row) {
    meters.compute(
        part.id(),
        (_, known) -> {
          Meter meter = known == null ? new Meter() : known;
          meter.hugeKey = new HugeKey(row.text(), part.extent().bytes());
          return meter;
        });
  }

  /** The sizes and loads of the partitions that the shard owns. One caller at a time. */
  Map<Long, NodeReport.PartitionLoad> report(ShardState state) {
    long now = Environment.current().nanoTime();
    double seconds = Math.max(1e-3, (now - measuredAt) / 1e9);
    measuredAt = now;

    state.changesSince(seen).forEach(this::follow);
    seen = state;
    meters.forEach((partition, meter) -> {
      NodeReport.PartitionLoad last = loads.get(partition);
      if (last != null) {
        loads = loads.plus(partition, meter.report(partition, last.bytes(), seconds));
      }
      meters.computeIfPresent(partition, (_, it) -> last == null || it.idle() ? null : it);
    });
    return loads;
  }

  /** Brings the sizes up to date. The meters add the rest. */
  private void follow(SharedMap.Change<Long, DatastoreState> change) {
    Map<Long, Long> sizes = ownedSizes(change.after());
    for (long partition : ownedSizes(change.before()).keySet()) {
      if (!sizes.containsKey(partition)) {
        loads = loads.minus(partition);
      }
    }
    sizes.forEach((partition, bytes) ->
        loads =
            loads.plus(partition, new NodeReport.PartitionLoad(partition, bytes, 0, null, null)));
  }

  private static Map<Long, Long> ownedSizes(@Nullable DatastoreState datastore) {
    return datastore == null
        ? Map.of()
        : datastore.parts().stream()
            .filter(PartitionState::owned)
            .collect(Collectors.toMap(PartitionState::id, it -> it.extent().bytes()));
  }

  private Meter meter(PartitionState part) {
    return meters.computeIfAbsent(part.id(), _ -> new Meter());
  }

  private record HugeKey(String row, long bytes) {}

  /** Finds a majority key by Boyer and Moore's vote, with a capped lead so that it can change. */
  private static final class Meter {
    private static final int MAX_LEAD = 1000;

    private long count;
    private double load;
    private @Nullable CellKey candidate;
    private int lead;
    private volatile @Nullable HugeKey hugeKey;

    synchronized void record(CellKey key) {
      count++;
      if (lead == 0) {
        candidate = key;
      }
      lead =
          candidate != null && candidate.token().equals(key.token())
              ? Math.min(MAX_LEAD, lead + 1)
              : lead - 1;
    }

    synchronized boolean idle() {
      return count == 0 && load == 0 && hugeKey == null;
    }

    synchronized NodeReport.PartitionLoad report(long partition, long bytes, double seconds) {
      load += (count / seconds - load) * (1 - Math.exp(-seconds / AVERAGE_SECONDS));
      load = load < LEAST_LOAD ? 0 : load;
      count = 0;
      String hotKey =
          candidate != null && lead > MAX_LEAD / 2 && load >= HOT_LOAD
              ? candidate.row().text()
              : null;
      HugeKey found = hugeKey;
      // The finding lapses once the size has changed by a quarter, since other keys may have grown.
      String huge =
          found != null && Math.abs(bytes - found.bytes) <= found.bytes / 4 ? found.row : null;
      return new NodeReport.PartitionLoad(partition, bytes, load, huge, hotKey);
    }
  }
}
