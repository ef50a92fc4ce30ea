package dev.cellar.shard.store;

import dev.cellar.raft.GroupId;
import dev.cellar.rpc.Rpc;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.sql.CellTable;
import dev.cellar.sql.Database;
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
    SnapshotSender.Opened opened =
        rpc.call(
            address,
            group.scope(),
            new SnapshotSender.OpenCopy(have),
            Deadline.inMillis(CALL_MILLIS));
    Checkpoint checkpoint = Checkpoint.decode(opened.state()).orElseThrow();
    onWipe.run();
    wipe(database);
    for (DatastoreState holding : checkpoint.state().holdings().values()) {
      database.write(holding.table()::create);
    }
    for (int number = 0; ; number++) {
      SnapshotSender.Page page =
          rpc.call(
              address,
              group.scope(),
              new SnapshotSender.NextCopyPage(opened.session(), number),
              Deadline.inMillis(CALL_MILLIS));
      if (page.cells().isEmpty() && page.requests().isEmpty()) {
        break;
      }
      database.write(sql -> {
        if (!page.cells().isEmpty()) {
          checkpoint.state().holding(page.datastore()).table().insert(sql, page.cells());
        }
        RequestTable.insert(sql, page.requests());
      });
    }
    database.advance(checkpoint.applied().index(), sql -> checkpoint.save(sql, ShardState.EMPTY));
    return checkpoint;
  }
}
