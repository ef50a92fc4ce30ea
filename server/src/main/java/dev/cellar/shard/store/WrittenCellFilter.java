package dev.cellar.shard.store;

import static java.util.Objects.requireNonNull;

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
    switch (effect) {
      case Effect.Define(var definition) when !before.holdings().containsKey(definition.id()) -> {
        shared = shared == null ? new BloomFilter(SCALE) : shared;
        followed.put(definition.id(), shared);
      }
      case Effect.Append(var datastore, var cell) when neverWritten(datastore, cell.key()) -> {
        requireNonNull(shared).add(hash(datastore, cell.key()));
        if (++added > CAPACITY) {
          clear();
        }
      }
      case Effect.Drop(var datastore) -> followed.remove(datastore);
      case Effect.Append _,
          Effect.Remember _,
          Effect.Reach _,
          Effect.Remove _,
          Effect.Rewrite _,
          Effect.SetHiding _,
          Effect.SetNote _,
          Effect.Define _,
          Effect.SetPart _,
          Effect.ForgetPart _,
          Effect.EndMove _ -> {}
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
