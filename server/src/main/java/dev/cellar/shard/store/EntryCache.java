package dev.cellar.shard.store;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.cellar.model.CellKey;
import dev.cellar.model.IndexEntries;
import dev.cellar.model.IndexEntry;
import dev.cellar.model.KeyRange;
import dev.cellar.shard.state.Effect;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.function.Supplier;

/**
 * The live entries that the database last gave for a range of an index, packed.
 *
 * <p>Invariant: rows are given again only if no entry of the log that could have changed them is
 * later than what the database held before they were read. So they are what it would give now.
 */
public final class EntryCache {
  private static final int STRIPES = 16_384;
  private static final int OVERHEAD_BYTES = 400;

  /** A copy or a hand-over changes rows behind the log's back, and so makes every key a new one. */
  private record Key(long index, KeyRange range, boolean descending, long handovers) {}

  /** {@code whole} says that the range has no more. */
  private record Rows(Bytes packed, int count, boolean whole, long storedIndex) {}

  private final ShardStore store;
  private final AtomicLongArray tokenChanged = new AtomicLongArray(STRIPES);
  private final Map<Long, Long> anyChanged = new ConcurrentHashMap<>();
  private final Map<Long, Long> purged = new ConcurrentHashMap<>();
  private final Cache<Key, Rows> cache =
      Caffeine.newBuilder()
          .maximumWeight(Runtime.getRuntime().maxMemory() / 16)
          .weigher(EntryCache::weigh)
          .executor(Runnable::run)
          .build();

  EntryCache(ShardStore store) {
    this.store = store;
  }

  /** Takes an accepted effect, before any read can see the state that it leads to. */
  void accept(Effect effect, long logIndex) {
    switch (effect) {
      case Effect.PutEntries put -> {
        anyChanged.put(put.datastore(), logIndex);
        for (IndexEntry entry : put.entries().list()) {
          tokenChanged.setRelease(stripe(put.datastore(), entry.key().token()), logIndex);
        }
      }
      case Effect.PurgeEntries purge when !purge.purge().dead() ->
          purged.put(purge.datastore(), logIndex);
      case Effect.Drop(var datastore) -> {
        anyChanged.remove(datastore);
        purged.remove(datastore);
      }
      case Effect.Append _,
          Effect.Remember _,
          Effect.Reach _,
          Effect.Remove _,
          Effect.Rewrite _,
          Effect.PurgeEntries _,
          Effect.SetHiding _,
          Effect.SetNote _,
          Effect.Lock _,
          Effect.Unlock _,
          Effect.Define _,
          Effect.SetPart _,
          Effect.ForgetPart _,
          Effect.EndMove _ -> {}
    }
  }

  /** The first live rows of a range. {@code read} gets them from the database if need be. */
  public List<IndexEntry> first(
      long index, KeyRange range, boolean descending, int limit, Supplier<List<IndexEntry>> read) {
    Key key = new Key(index, range, descending, store.latest().handovers());
    long changed = lastChange(index, range);
    Rows known = cache.getIfPresent(key);
    if (known != null && known.storedIndex >= changed && (known.whole || known.count >= limit)) {
      return IndexEntries.unpack(known.packed.array())
          .list()
          .subList(0, Math.min(limit, known.count));
    }
    long storedIndex = store.durable().index();
    List<IndexEntry> rows = read.get();
    if (storedIndex >= changed) {
      Bytes packed = Bytes.wrap(new IndexEntries(rows).pack());
      cache.put(key, new Rows(packed, rows.size(), rows.size() < limit, storedIndex));
    }
    return rows;
  }

  private long lastChange(long index, KeyRange range) {
    long put =
        range.withinOneToken()
            ? tokenChanged.get(stripe(index, range.from().token()))
            : anyChanged.getOrDefault(index, -1L);
    return Math.max(
        put, Math.max(purged.getOrDefault(index, -1L), store.memory().rowChanges().last(index)));
  }

  private static int weigh(Key key, Rows rows) {
    CellKey to = key.range.to();
    int bounds =
        IndexEntry.weight(key.range.from(), null) + (to == null ? 0 : IndexEntry.weight(to, null));
    return OVERHEAD_BYTES + bounds + rows.packed.length();
  }

  private static int stripe(long index, Bytes token) {
    return Math.floorMod(token.hashCode() + index * 7919, STRIPES);
  }
}
