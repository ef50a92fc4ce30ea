package dev.cellar.shard.store;

import dev.cellar.model.IndexEntry;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.ShardState;
import dev.cellar.sql.Sql;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Writes what the effects of one transaction do to the entries of indexes. */
final class EntryWriter {
  /** One index's changes that are not written yet. No dead row is above {@code lastRemoval}. */
  private static final class Gathered {
    final List<IndexEntry> changes = new ArrayList<>();
    long lastRemoval;
  }

  private final Sql sql;
  private final ShardState stored;
  private final ShardState next;
  private final Map<Long, Gathered> gathered = new HashMap<>();

  private EntryWriter(Sql sql, ShardState stored, ShardState next) {
    this.sql = sql;
    this.stored = stored;
    this.next = next;
  }

  /** Effects on a dropped index are left out. */
  static void write(Sql sql, ShardState stored, ShardState next, List<Effect> effects)
      throws SQLException {
    EntryWriter writer = new EntryWriter(sql, stored, next);
    for (Effect effect : effects) {
      writer.take(effect);
    }
    for (long index : writer.gathered.keySet()) {
      writer.flush(index);
    }
  }

  private void take(Effect effect) throws SQLException {
    switch (effect) {
      case Effect.PutEntries put when isIndex(put.datastore()) ->
          gathered(put.datastore()).changes.addAll(put.entries().list());
      case Effect.PurgeEntries purge when isIndex(purge.datastore()) -> {
        flush(purge.datastore());
        next.datastore(purge.datastore()).entries().purge(sql, purge.purge());
      }
      case Effect.Append(var datastore, var cell) when cell.isVersion() && isIndex(datastore) -> {
        // Only a log that format 1 left has these.
        Gathered index = gathered(datastore);
        index.changes.add(IndexEntry.ofFormat1(cell));
        index.lastRemoval = Long.MAX_VALUE;
      }
      case Effect.Append _,
          Effect.Remember _,
          Effect.Reach _,
          Effect.Remove _,
          Effect.Rewrite _,
          Effect.PutEntries _,
          Effect.PurgeEntries _,
          Effect.SetHiding _,
          Effect.SetNote _,
          Effect.Define _,
          Effect.Drop _,
          Effect.SetPart _,
          Effect.Lock _,
          Effect.Unlock _,
          Effect.ForgetPart _,
          Effect.EndMove _ -> {}
    }
  }

  private boolean isIndex(long datastore) {
    DatastoreState known = next.datastores().get(datastore);
    return known != null && known.isIndex();
  }

  private Gathered gathered(long datastore) {
    return gathered.computeIfAbsent(
        datastore,
        _ -> {
          Gathered index = new Gathered();
          DatastoreState before = stored.datastores().get(datastore);
          index.lastRemoval = before == null ? 0 : before.highestPurgedVersion();
          return index;
        });
  }

  private void flush(long datastore) throws SQLException {
    Gathered index = gathered(datastore);
    next.datastore(datastore).entries().apply(sql, index.changes, index.lastRemoval);
    for (IndexEntry change : index.changes) {
      index.lastRemoval = Math.max(index.lastRemoval, change.dead() ? change.version() : 0);
    }
    index.changes.clear();
  }
}
