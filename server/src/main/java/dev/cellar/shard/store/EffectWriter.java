package dev.cellar.shard.store;

import dev.cellar.model.CellVersion;
import dev.cellar.model.RequestRecord;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.ShardState;
import dev.cellar.sql.CellTable;
import dev.cellar.sql.Database;
import dev.cellar.sql.RequestPack;
import dev.cellar.sql.RequestTable;
import dev.cellar.sql.Sql;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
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
      List<Effect> effects) {
    Set<Long> written = new HashSet<>();
    next.state().changesSince(stored).stream()
        .filter(change -> change.after() != null && change.after().needsTables())
        .forEach(change -> written.add(change.key()));
    for (Effect effect : effects) {
      // The state does not show a partition whose rows come and go within one transaction.
      switch (effect) {
        case Effect.Append append -> written.add(append.datastore());
        case Effect.Remember _,
            Effect.Reach _,
            Effect.Remove _,
            Effect.Rewrite _,
            Effect.PutEntries _,
            Effect.PurgeEntries _,
            Effect.SetHiding _,
            Effect.SetNote _,
            Effect.Lock _,
            Effect.Unlock _,
            Effect.Define _,
            Effect.Drop _,
            Effect.SetPart _,
            Effect.ForgetPart _,
            Effect.EndMove _ -> {}
      }
    }
    for (long id : written) {
      DatastoreState datastore = next.state().datastores().get(id);
      if (datastore != null) {
        tables.require(datastore, stored);
      }
    }
    List<RequestPack> packs = new ArrayList<>();
    database.advance(
        next.applied().index(),
        sql -> {
          packs.addAll(
              writeRows(sql, next.state(), EntryWriter.write(sql, stored, next.state(), effects)));
          next.save(sql, stored);
        });
    return packs;
  }

  private static List<RequestPack> writeRows(Sql sql, ShardState state, List<Effect> effects)
      throws SQLException {
    Map<CellTable, List<CellVersion>> appended = new HashMap<>();
    List<RequestRecord> requests = new ArrayList<>();
    // The rows of a datastore that has been dropped since are left out.
    Map<Long, DatastoreState> kept = state.datastores();
    for (Effect effect : effects) {
      switch (effect) {
        case Effect.Remember(var request) -> requests.add(request);
        case Effect.Append(var datastore, var cell) when kept.containsKey(datastore) ->
            appended.computeIfAbsent(state.table(datastore), _ -> new ArrayList<>()).add(cell);
        case Effect.Remove remove when kept.containsKey(remove.datastore()) ->
            flushed(sql, state.table(remove.datastore()), appended).delete(sql, remove.slots());
        case Effect.Rewrite rewrite when kept.containsKey(rewrite.datastore()) ->
            flushed(sql, state.table(rewrite.datastore()), appended)
                .rewrite(sql, rewrite.slots(), rewrite.cells());
        // The others change only the state, which the checkpoint saves.
        case Effect.Append _,
            Effect.Reach _,
            Effect.Remove _,
            Effect.Rewrite _,
            Effect.SetHiding _,
            Effect.SetNote _,
            Effect.Define _,
            Effect.Drop _,
            Effect.SetPart _,
            Effect.PutEntries _,
            Effect.PurgeEntries _,
            Effect.Lock _,
            Effect.Unlock _,
            Effect.ForgetPart _,
            Effect.EndMove _ -> {}
      }
    }
    for (var inTable : appended.entrySet()) {
      inTable.getKey().insert(sql, inTable.getValue());
    }
    return RequestTable.insert(sql, requests);
  }

  /** Inserts the rows gathered for a table, since the next statement may change them. */
  private static CellTable flushed(
      Sql sql, CellTable table, Map<CellTable, List<CellVersion>> appended) throws SQLException {
    table.insert(sql, Objects.requireNonNullElse(appended.remove(table), List.of()));
    return table;
  }
}
