package dev.cellar.shard.store;

import dev.cellar.shard.state.Effect;
import dev.cellar.util.Bytes;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * Which log entry last changed which rows, so that a query waits for the database only where that
 * matters to it. An answer may be too high, never too low.
 */
public final class RowChangeIndex {
  private static final int STRIPES = 16_384;

  private final Map<Long, Long> anyRow = new ConcurrentHashMap<>();
  private final Map<Long, Long> unknownRows = new ConcurrentHashMap<>();
  private final Map<Long, Long> unlocks = new ConcurrentHashMap<>();
  private final AtomicLongArray byToken = new AtomicLongArray(STRIPES);

  /** Takes an accepted effect, before any read can see the state that it leads to. */
  void accept(Effect effect, long index) {
    switch (effect) {
      case Effect.Append(var datastore, var cell) -> {
        if (last(datastore) != index) {
          anyRow.put(datastore, index);
        }
        byToken.setRelease(stripe(datastore, cell.key().token()), index);
      }
      case Effect.Reach reach -> anyRow.put(reach.datastore(), index);
      case Effect.Unlock unlock -> unlocks.put(unlock.datastore(), index);
      case Effect.Remove remove -> changedAnywhere(remove.datastore(), index);
      case Effect.Rewrite rewrite -> changedAnywhere(rewrite.datastore(), index);
      case Effect.SetPart set -> changedAnywhere(set.datastore(), index);
      case Effect.Define(var definition) -> changedAnywhere(definition.id(), index);
      case Effect.Drop(var datastore) -> changedAnywhere(datastore, index);
      // A request's record shares its entry with one of the above.
      case Effect.Remember _,
          Effect.SetNote _,
          Effect.SetHiding _,
          Effect.PutEntries _,
          Effect.PurgeEntries _,
          Effect.Lock _,
          Effect.ForgetPart _,
          Effect.EndMove _ -> {}
    }
  }

  public long last(long datastore) {
    return anyRow.getOrDefault(datastore, -1L);
  }

  public long last(long datastore, Bytes token) {
    return Math.max(lastUnknown(datastore), byToken.get(stripe(datastore, token)));
  }

  /** The last change that was no mere addition. */
  public long lastUnknown(long datastore) {
    return unknownRows.getOrDefault(datastore, -1L);
  }

  /** The same, or the last that may have added versions with times behind the shard's clock. */
  public long lastBackdated(long datastore) {
    return Math.max(lastUnknown(datastore), unlocks.getOrDefault(datastore, -1L));
  }

  private void changedAnywhere(long datastore, long index) {
    anyRow.put(datastore, index);
    unknownRows.put(datastore, index);
  }

  private static int stripe(long datastore, Bytes token) {
    return Math.floorMod(token.hashCode() + datastore * 7919, STRIPES);
  }
}
