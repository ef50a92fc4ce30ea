package dev.cellar.index;

import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.model.IndexEntry;
import dev.cellar.model.KeyRange;
import dev.cellar.shard.EntryPage;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.retention.ListingHolds;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.sql.EntryTable;
import dev.cellar.util.Deadline;
import dev.cellar.util.Watchlist;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * On a shard's leader: purges the dead and the expired entries of indexes. No key orders them by
 * time, so it passes over a partition now and then, and less often the more rows it has.
 */
final class EntrySweeper {
  private static final long IDLE_MILLIS = 1000;
  private static final long LEAST_PAUSE_MILLIS = 20_000;
  private static final long MAX_PAUSE_MILLIS = 1_800_000;
  private static final long PAUSE_MILLIS_PER_ROW = 5;

  private record Region(long partition, boolean dead) {}

  /** The passes over the live or the dead rows of one partition. */
  private static final class Passes {
    Deadline due = Deadline.inMillis(LEAST_PAUSE_MILLIS);

    /** What the pass under way has left. */
    @Nullable KeyRange rest;

    /** The rows that the last pass left. */
    long rows;

    /** The earliest expiry among those. */
    long firstExpiry;

    /** As the last pass began. While it is the same, nothing has been written since. */
    PartitionState.@Nullable Extent extent;
  }

  private final ClusterDirectory directory;
  private final Watchlist<Long, DatastoreState> indexes = new Watchlist<>(DatastoreState::isIndex);
  private final Map<Region, Passes> regions = new HashMap<>();

  EntrySweeper(ClusterDirectory directory) {
    this.directory = directory;
  }

  /** Takes a page of each pass that is due, and returns how long to wait. */
  long step(ShardReplica replica) {
    boolean stopped = directory.catalog().settings().purgeRate() == 0;
    Set<Region> seen = new HashSet<>();
    boolean more = false;
    for (DatastoreState index : indexes.in(replica.store().storedState().datastores())) {
      for (PartitionState partition : stopped ? List.<PartitionState>of() : index.parts()) {
        PartitionState.Extent extent = partition.extent();
        for (boolean dead : new boolean[] {true, false}) {
          // Format 1 left no mark of its removals, but only it gave entries positions.
          long any = dead ? extent.purgedVersion() + extent.lastPosition() : extent.latestExpiry();
          if (any != 0 && partition.settled()) {
            Region region = new Region(partition.id(), dead);
            seen.add(region);
            Passes passes = regions.computeIfAbsent(region, _ -> new Passes());
            more |=
                passes.due.passed()
                    && sweep(replica, index.definition().id(), partition, dead, passes);
          }
        }
      }
    }
    regions.keySet().retainAll(seen);
    return more ? (replica.traffic().latencyRaised() ? 100 : 1) : IDLE_MILLIS;
  }

  /** Returns whether the pass goes on. */
  private static boolean sweep(
      ShardReplica replica, long index, PartitionState partition, boolean dead, Passes passes) {
    long expiredBy = purgeable(partition, dead, replica.state().clock());
    KeyRange range = passes.rest;
    if (range == null) {
      if (partition.extent().equals(passes.extent) && passes.firstExpiry > expiredBy) {
        return false;
      }
      range = KeyRange.of(partition.range());
      passes.extent = partition.extent();
      passes.rows = 0;
      passes.firstExpiry = Long.MAX_VALUE;
      passes.rest = range;
    }
    EntryPage page = EntryPage.read(replica, index, dead, range);
    boolean done =
        page.purge(partition.id(), expiredBy)
            .map(purge -> replica.submit(context -> decide(context, partition, purge)))
            .orElse(true);
    for (IndexEntry entry : page.entries()) {
      boolean stays = !done || entry.expires() == 0 || entry.expires() > expiredBy;
      passes.rows += stays ? 1 : 0;
      if (stays && entry.expires() != 0) {
        passes.firstExpiry = Math.min(passes.firstExpiry, entry.expires());
      }
    }
    passes.rest = page.rest();
    if (page.rest() == null) {
      long pause = passes.rows * PAUSE_MILLIS_PER_ROW;
      passes.due = Deadline.inMillis(Math.clamp(pause, LEAST_PAUSE_MILLIS, MAX_PAUSE_MILLIS));
    }
    return page.rest() != null;
  }

  /** The latest expiry that may be purged. */
  private static long purgeable(PartitionState partition, boolean dead, long now) {
    long horizon = ListingHolds.horizon(partition, now);
    return dead
        ? Math.min(now, horizon + IndexEntry.DEAD_MICROS)
        : Math.min(now - IndexEntry.GRACE_MICROS, horizon);
  }

  private static boolean decide(
      DecisionContext context, PartitionState read, Effect.PurgeEntries effect) {
    EntryTable.Purge purge = effect.purge();
    ListingHolds.Purged purged =
        purge.dead()
            ? new ListingHolds.Purged(purge.through(), 0)
            : new ListingHolds.Purged(0, purge.through());
    boolean allowed =
        context
                .state()
                .partition(effect.datastore(), read.id())
                .filter(PartitionState::settled)
                .isPresent()
            && ListingHolds.passing(context, effect.datastore(), read.id(), purged);
    if (allowed) {
      context.emit(effect);
    }
    return allowed;
  }
}
