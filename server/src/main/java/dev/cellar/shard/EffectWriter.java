package dev.cellar.shard;

import dev.cellar.cell.Cell;
import dev.cellar.cell.Remembered;
import dev.cellar.storage.Database;
import dev.cellar.storage.RequestTable;
import dev.cellar.storage.Sql;
import dev.cellar.storage.Table;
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
    for (Holding holding : next.state().holdings().values()) {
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
    Map<Table, List<Cell>> appended = new HashMap<>();
    List<Remembered> requests = new ArrayList<>();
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
        Table table = state.holding(remove.datastore()).table();
        table.insert(sql, Objects.requireNonNullElse(appended.remove(table), List.of()));
        table.delete(sql, remove.slots());
      } else if (effect instanceof Effect.Rewrite rewrite
          && state.holdings().containsKey(rewrite.datastore())) {
        Table table = state.holding(rewrite.datastore()).table();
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
