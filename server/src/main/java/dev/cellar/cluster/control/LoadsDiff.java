package dev.cellar.cluster.control;

import dev.cellar.catalog.NodeReport.PartitionLoad;
import dev.cellar.util.SharedMap;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;

/**
 * How a node's partition loads differ from those of its last heartbeat that was answered.
 *
 * @param base the stamp of those earlier loads
 */
public record LoadsDiff(long base, long stamp, List<PartitionLoad> changed, List<Long> removed) {
  /** Loads under a random number, by which sender and receiver see that they have the same. */
  public record Stamped(long stamp, SharedMap<Long, PartitionLoad> loads) {
    public static final Stamped NONE = new Stamped(0, SharedMap.empty());
  }

  public static LoadsDiff between(Stamped old, SharedMap<Long, PartitionLoad> loads) {
    List<PartitionLoad> changed = new ArrayList<>();
    List<Long> removed = new ArrayList<>();
    for (SharedMap.Change<Long, PartitionLoad> change : loads.changesSince(old.loads)) {
      PartitionLoad load = change.after();
      if (load == null) {
        removed.add(change.key());
      } else {
        changed.add(load);
      }
    }
    boolean same = changed.isEmpty() && removed.isEmpty();
    long stamp = same ? old.stamp : ThreadLocalRandom.current().nextLong(1, Long.MAX_VALUE);
    return new LoadsDiff(old.stamp, stamp, changed, removed);
  }

  /** Empty if it builds on other loads than these. */
  Optional<Stamped> applyTo(Stamped held) {
    Stamped old = base == Stamped.NONE.stamp ? Stamped.NONE : held;
    if (old.stamp != base) {
      return Optional.empty();
    }
    SharedMap<Long, PartitionLoad> loads = old.loads;
    for (long partition : removed) {
      loads = loads.minus(partition);
    }
    for (PartitionLoad load : changed) {
      loads = loads.plus(load.partition(), load);
    }
    return Optional.of(new Stamped(stamp, loads));
  }
}
