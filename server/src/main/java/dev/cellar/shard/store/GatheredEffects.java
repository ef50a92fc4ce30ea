package dev.cellar.shard.store;

import com.carrotsearch.hppc.LongObjectHashMap;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.ShardState;
import dev.cellar.sql.CellRows;
import dev.cellar.sql.CellTable;
import dev.cellar.sql.RequestRows;
import dev.cellar.sql.Sql;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * The effects that wait for one database transaction. They are grouped as they are accepted, while
 * they are in the processor's cache. Each later pass over thousands of them would miss it.
 */
final class GatheredEffects {
  /** Statements on a datastore's cells. */
  interface Statements {
    void run(Sql sql, CellTable table) throws SQLException;
  }

  /** A step of the transaction. Those of one datastore must run in order. */
  record Step(long datastore, Statements statements) {}

  private record Insert(CellRows rows, boolean ofIndex) {}

  private final List<Step> steps = new ArrayList<>();

  /** The last step of each datastore, where that is an insert. */
  private final LongObjectHashMap<Insert> inserting = new LongObjectHashMap<>();

  private final Set<Long> appendedTo = new HashSet<>();
  private final RequestRows requests = new RequestRows();
  private final List<Effect> others = new ArrayList<>();

  /** {@code state} is the one that the effect's batch leads to. */
  void add(Effect effect, ShardState state) {
    switch (effect) {
      case Effect.Append append -> append(append, state);
      case Effect.Remember(var request) -> requests.add(request);
      case Effect.Remove remove ->
          change(effect, remove.datastore(), (sql, table) -> table.delete(sql, remove.slots()));
      case Effect.Rewrite(var datastore, var _, var slots, var cells) ->
          change(effect, datastore, (sql, table) -> table.rewrite(sql, slots, cells));
      case Effect.Reach _,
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
          Effect.EndMove _ ->
          others.add(effect);
    }
  }

  List<Step> steps() {
    return steps;
  }

  Set<Long> appendedTo() {
    return appendedTo;
  }

  RequestRows requests() {
    return requests;
  }

  /** All the effects, in order, but those that add a cell's row or a request's record. */
  List<Effect> others() {
    return others;
  }

  private void append(Effect.Append append, ShardState state) {
    Insert insert = inserting.get(append.datastore());
    if (insert == null) {
      insert = beginInsert(append.datastore(), state);
    }
    if (insert.ofIndex && append.cell().isVersion()) {
      others.add(append); // It is an entry, in a log that format 1 left.
    } else {
      insert.rows.add(append.cell());
    }
  }

  private Insert beginInsert(long datastore, ShardState state) {
    DatastoreState known = state.datastores().get(datastore);
    Insert insert = new Insert(new CellRows(), known != null && known.isIndex());
    inserting.put(datastore, insert);
    appendedTo.add(datastore);
    steps.add(new Step(datastore, (sql, table) -> table.insert(sql, insert.rows)));
    return insert;
  }

  /** Ends the open insert, since a change may touch its rows, or free a key for a later one. */
  private void change(Effect effect, long datastore, Statements statements) {
    inserting.remove(datastore);
    steps.add(new Step(datastore, statements));
    others.add(effect);
  }
}
