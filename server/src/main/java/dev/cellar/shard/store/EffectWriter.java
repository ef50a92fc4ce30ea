package dev.cellar.shard.store;

import dev.cellar.model.CellVersion;
import dev.cellar.model.RequestRecord;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.ShardState;
import dev.cellar.sql.CellTable;
import dev.cellar.sql.Database;
import dev.cellar.sql.RequestTable;
import dev.cellar.sql.Sql;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Turns accepted effects into one database transaction. */
final class EffectWriter {
  private EffectWriter() {}

  /** Takes the database from one checkpoint to the next, with the effects in between. */
  static void write(Database database, ShardState stored, Checkpoint next, List<Effect> effects) {
    // MySQL cannot create a table inside a transaction. An empty table too many does no harm.
    for (DatastoreState holding : next.state().holdings().values()) {
      if (!stored.holdings().containsKey(holding.definition().id())) {
        database.write(holding.table()::create);
      }
    }
    database.advance(
        next.applied().index(),
        sql -> {
          writeRows(sql, next.state(), effects);
          next.save(sql, stored);
        });
  }

  private static void writeRows(Sql sql, ShardState state, List<Effect> effects)
      throws SQLException {
    Map<CellTable, List<CellVersion>> appended = new HashMap<>();
    List<RequestRecord> requests = new ArrayList<>();
    for (Effect effect : effects) {
      if (effect instanceof Effect.Remember(var request)) {
        requests.add(request);
      } else if (effect instanceof Effect.Append(var datastore, var cell)
          && state.holdings().containsKey(datastore)) {
        appended
            .computeIfAbsent(state.holding(datastore).table(), _ -> new ArrayList<>())
            .add(cell);
      } else if (effect instanceof Effect.Remove remove
          && state.holdings().containsKey(remove.datastore())) {
        CellTable table = state.holding(remove.datastore()).table();
        table.insert(sql, Objects.requireNonNullElse(appended.remove(table), List.of()));
        table.delete(sql, remove.slots());
      } else if (effect instanceof Effect.Rewrite rewrite
          && state.holdings().containsKey(rewrite.datastore())) {
        CellTable table = state.holding(rewrite.datastore()).table();
        table.insert(sql, Objects.requireNonNullElse(appended.remove(table), List.of()));
        table.rewrite(sql, rewrite.slots(), rewrite.cells());
      }
    }
    for (var inTable : appended.entrySet()) {
      inTable.getKey().insert(sql, inTable.getValue());
    }
    RequestTable.insert(sql, requests);
  }
}
