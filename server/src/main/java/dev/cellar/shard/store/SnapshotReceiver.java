package dev.cellar.shard.store;

import dev.cellar.raft.GroupId;
import dev.cellar.rpc.Message;
import dev.cellar.rpc.Rpc;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.shard.store.SnapshotSender.NextCopyPage;
import dev.cellar.shard.store.SnapshotSender.OpenCopy;
import dev.cellar.sql.CellTable;
import dev.cellar.sql.Database;
import dev.cellar.sql.RequestRows;
import dev.cellar.sql.RequestTable;
import dev.cellar.sql.StateTable;
import dev.cellar.util.Deadline;

/** Fills this node's database from one snapshot of a peer's, a page at a time. */
public record SnapshotReceiver(Database database, Rpc rpc) {
  private static final long CALL_MILLIS = 30_000;

  /** Empties the shard's tables. The state goes first, so a crash leaves a blank replica. */
  public static void wipe(Database database) {
    database.advance(-1, StateTable::clear);
    CellTable.dropAll(database, _ -> true);
    database.write(RequestTable::clear);
  }

  /**
   * Returns what was copied. The old data stays until the peer has shown a copy beyond {@code
   * have}; {@code onWipe} runs just before it goes.
   */
  Checkpoint copy(String address, GroupId group, long have, Runnable onWipe) {
    SnapshotSender.Opened opened = ask(address, group, new OpenCopy(have));
    Checkpoint checkpoint = Checkpoint.decode(opened.state()).orElseThrow();
    onWipe.run();
    wipe(database);
    for (DatastoreState datastoreState : checkpoint.state().datastores().values()) {
      if (datastoreState.needsTables()) {
        database.write(datastoreState::createTables);
      }
    }
    for (int number = 0; ; number++) {
      SnapshotSender.CopyPage page =
          ask(address, group, new NextCopyPage(opened.session(), number));
      if (page.last()) {
        break;
      }
      database.write(sql -> {
        if (!page.cells().isEmpty()) {
          checkpoint.state().table(page.datastore()).insert(sql, page.cells());
        }
        if (!page.entries().list().isEmpty()) {
          checkpoint
              .state()
              .datastore(page.datastore())
              .entries()
              .upsert(sql, page.entries().list());
        }
        RequestTable.insert(sql, RequestRows.of(page.requests()));
      });
    }
    database.advance(checkpoint.applied().index(), sql -> checkpoint.save(sql, ShardState.EMPTY));
    return checkpoint;
  }

  private <R> R ask(String address, GroupId group, Message<R> message) {
    return rpc.call(address, group.scope(), message, Deadline.inMillis(CALL_MILLIS));
  }
}
