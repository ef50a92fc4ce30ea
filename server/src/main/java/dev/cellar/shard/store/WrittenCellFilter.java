package dev.cellar.shard.store;

import com.dynatrace.hash4j.hashing.Hashing;
import dev.cellar.model.CellKey;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.BloomFilter;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Tells that a cell was never written, which spares a first load its look-ups. It speaks only of
 * datastores that it has followed from their start, and gives up on them once it is full.
 */
final class WrittenCellFilter {
  private static final int SCALE = 20;
  private static final long CAPACITY = 8L << SCALE;

  private final Map<Long, BloomFilter> followed = new ConcurrentHashMap<>();
  private @Nullable BloomFilter shared;
  private long added;

  /** Takes an accepted effect with the state before its batch. One caller at a time. */
  void accept(Effect effect, ShardState before) {
    if (effect instanceof Effect.Define(var definition)
        && !before.holdings().containsKey(definition.id())) {
      shared = shared == null ? new BloomFilter(SCALE) : shared;
      followed.put(definition.id(), shared);
    } else if (effect instanceof Effect.Append(var datastore, var cell)) {
      BloomFilter filter = followed.get(datastore);
      long hash = filter == null ? 0 : hash(datastore, cell.key());
      if (filter != null && !filter.mayHave(hash)) {
        filter.add(hash);
        if (++added > CAPACITY) {
          clear();
        }
      }
    } else if (effect instanceof Effect.Drop(var datastore)) {
      followed.remove(datastore);
    }
  }

  /** For when rows arrive other than through the log. */
  void clear() {
    followed.clear();
    shared = null;
    added = 0;
  }

  boolean neverWritten(long datastore, CellKey key) {
    BloomFilter filter = followed.get(datastore);
    return filter != null && !filter.mayHave(hash(datastore, key));
  }

  private static long hash(long datastore, CellKey key) {
    long row = Hashing.xxh3_64().hashBytesToLong(key.row().array());
    long column = Hashing.xxh3_64().hashBytesToLong(key.column().array());
    return Hashing.xxh3_64().hashLongLongLongToLong(datastore, row, column);
  }
}
