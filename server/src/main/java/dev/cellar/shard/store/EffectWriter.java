package dev.cellar.shard.store;

import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.sql.Database;
import dev.cellar.sql.RequestPack;
import dev.cellar.sql.RequestTable;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Turns accepted effects into one database transaction. */
final class EffectWriter {
  private EffectWriter() {}

  /**
   * Takes the database from one checkpoint to the next. Returns the request packs that it stored.
   */
  static List<RequestPack> write(
      Database database,
      LazyTables tables,
      ShardState stored,
      Checkpoint next,
      GatheredEffects effects) {
    // The state does not show a partition whose rows come and go within one transaction.
    Set<Long> written = new HashSet<>(effects.appendedTo());
    next.state().changesSince(stored).stream()
        .filter(change -> change.after() != null && change.after().needsTables())
        .forEach(change -> written.add(change.key()));
    // The rows of a datastore that has been dropped since are left out.
    Map<Long, DatastoreState> kept = next.state().datastores();
    for (long id : written) {
      DatastoreState datastore = kept.get(id);
      if (datastore != null) {
        tables.require(datastore, stored);
      }
    }
    List<RequestPack> packs = new ArrayList<>();
    database.advance(
        next.applied().index(),
        sql -> {
          EntryWriter.write(sql, stored, next.state(), effects.others());
          for (GatheredEffects.Step step : effects.steps()) {
            DatastoreState datastore = kept.get(step.datastore());
            if (datastore != null) {
              step.statements().run(sql, datastore.table());
            }
          }
          packs.addAll(RequestTable.insert(sql, effects.requests()));
          next.save(sql, stored);
        });
    return packs;
  }
}
