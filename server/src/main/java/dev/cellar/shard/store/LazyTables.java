package dev.cellar.shard.store;

import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.sql.Database;
import dev.cellar.util.Blocking;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Makes a datastore's tables when they are first read or written.
 *
 * <p>Invariant: the tables exist if the stored state {@linkplain DatastoreState#needsTables needs}
 * them. Those are never made again, so a table that is lost gives errors and not empty answers.
 */
final class LazyTables {
  private final Database database;

  /** The datastores without rows whose tables are known to exist. */
  private final Set<Long> made = ConcurrentHashMap.newKeySet();

  LazyTables(Database database) {
    this.database = database;
  }

  /** MySQL cannot create a table inside a transaction. An empty table too many does no harm. */
  void require(DatastoreState datastore, ShardState stored) {
    long id = datastore.definition().id();
    DatastoreState known = stored.datastores().get(id);
    if (known == null ? stored.past().droppedDatastores().contains(id) : known.needsTables()) {
      made.remove(id);
    } else if (!made.contains(id)) {
      Blocking.expect();
      database.write(datastore::createTables);
      made.add(id);
    }
  }

  /** For after the database has been wiped. */
  void forget() {
    made.clear();
  }
}
