package dev.cellar.shard.store;

import dev.cellar.model.CellRef;
import dev.cellar.model.CellVersion;
import dev.cellar.model.RequestRecord;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.sql.RequestPack;
import dev.cellar.util.Environment;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/**
 * What a {@link ShardStore} keeps in memory: its caches, and what the database does not have yet.
 */
public final class StoreMemory {
  private final LatestCells latestCells;
  private final StoredRequests requests;
  private final LongAdder appended = new LongAdder();
  private final RecentChanges recent = new RecentChanges();
  private final RowChangeIndex rowChanges = new RowChangeIndex();
  private final UnwrittenEntries unwrittenEntries = new UnwrittenEntries();
  private final EntryCache entryCache;
  private final ScanCache scanCache;

  StoreMemory(ShardStore store, LazyTables tables) {
    latestCells = new LatestCells(store.database(), tables, store::storedState);
    requests = new StoredRequests(store.database());
    entryCache = new EntryCache(store);
    scanCache =
        new ScanCache(
            store, ScanCache.defaultCapacity(), it -> Environment.current().execute("scan", it));
  }

  public LatestCells latestCells() {
    return latestCells;
  }

  public StoredRequests requests() {
    return requests;
  }

  public RecentChanges recent() {
    return recent;
  }

  public RowChangeIndex rowChanges() {
    return rowChanges;
  }

  public EntryCache entryCache() {
    return entryCache;
  }

  public ScanCache scanCache() {
    return scanCache;
  }

  public UnwrittenEntries unwrittenEntries() {
    return unwrittenEntries;
  }

  /** How many versions it has taken since it was opened. */
  public long appended() {
    return appended.sum();
  }

  /**
   * Takes an accepted batch, before any read can see the state that it leads to. Returns how many
   * times rows stop being this shard's in it.
   */
  int accept(List<Effect> effects, long index, ShardState before, boolean leading) {
    int handovers = 0;
    BiConsumer<CellRef, Optional<CellVersion>> cells = latestCells::accept;
    Consumer<RequestRecord> records = requests::accept;
    for (Effect effect : effects) {
      LatestCells.forEachChange(effect, cells, records);
      recent.accept(effect, leading);
      rowChanges.accept(effect, index);
      unwrittenEntries.accept(effect, index);
      entryCache.accept(effect, index);
      switch (effect) {
        case Effect.Append _ -> appended.increment();
        case Effect.Drop(var datastore) -> {
          handovers++;
          latestCells.dropped(datastore);
        }
        case Effect.SetPart set -> handovers += forgetIfHandedOver(set, before) ? 1 : 0;
        case Effect.Remember _,
            Effect.Reach _,
            Effect.Remove _,
            Effect.Rewrite _,
            Effect.SetHiding _,
            Effect.SetNote _,
            Effect.Define _,
            Effect.PutEntries _,
            Effect.PurgeEntries _,
            Effect.Lock _,
            Effect.Unlock _,
            Effect.ForgetPart _,
            Effect.EndMove _ -> {}
      }
    }

    return handovers;
  }

  /** Gives all that it has accepted to a transaction. No batch may be half accepted. */
  void cut() {
    latestCells.cut();
    requests.cut();
  }

  /** Leaves to the database what that transaction has just committed. */
  void written(List<RequestPack> packs, Checkpoint reached) {
    unwrittenEntries.written(reached.applied().index());
    requests.written(packs, reached.state().clock());
    latestCells.written();
  }

  /** Starts afresh from a database that has been replaced. */
  void restart() {
    latestCells.clear();
    requests.restart();
    recent.clear();
  }

  void close() {
    scanCache.clear();
    latestCells.close();
  }

  /** Drops the cached cells of a partition that arrives or leaves. Returns whether it leaves. */
  private boolean forgetIfHandedOver(Effect.SetPart set, ShardState before) {
    PartitionState part = set.part();
    boolean left = part.status() == PartitionState.Status.RELEASED;
    PartitionState old = before.partition(set.datastore(), part.id()).orElse(null);
    // Writes are decided before the take-over is applied, so the cache must be right by then.
    boolean arriving = part.status() == PartitionState.Status.STAGING && old == null;
    boolean arrived =
        part.status() == PartitionState.Status.OWNED
            && old != null
            && old.status() == PartitionState.Status.STAGING;
    if (arriving || arrived || left) {
      latestCells.forget(
          ref -> ref.datastore() == set.datastore() && part.range().contains(ref.key().token()));
    }
    return left;
  }
}
