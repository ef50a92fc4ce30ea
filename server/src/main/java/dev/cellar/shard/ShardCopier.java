package dev.cellar.shard;

import dev.cellar.raft.Deadline;
import dev.cellar.raft.GroupId;
import dev.cellar.raft.Rpc;
import dev.cellar.storage.Database;
import dev.cellar.storage.RequestTable;
import dev.cellar.storage.StateTable;
import dev.cellar.storage.Table;

/** Fills this node's database from one snapshot of a peer's, a page at a time. */
record ShardCopier(Database database, Rpc rpc) {
  private static final long CALL_MILLIS = 30_000;

  /** Empties the shard's tables. The state goes first, so a crash leaves a blank replica. */
  static void wipe(Database database) {
    database.advance(-1, StateTable::clear);
    Table.dropAll(database, _ -> true);
    database.write(RequestTable::clear);
  }

  /**
   * Returns what was copied. The old data stays until the peer has shown a copy beyond {@code
   * have}; {@code onWipe} runs just before it goes.
   */
  Checkpoint copy(String address, GroupId group, long have, Runnable onWipe) {
    CopyDonor.Opened opened =
        rpc.call(
            address, group.scope(), new CopyDonor.OpenCopy(have), Deadline.inMillis(CALL_MILLIS));
    Checkpoint checkpoint = Checkpoint.decode(opened.state()).orElseThrow();
    onWipe.run();
    wipe(database);
    for (Holding holding : checkpoint.state().holdings().values()) {
      database.write(holding.table()::create);
    }
    for (int number = 0; ; number++) {
      CopyDonor.Page page =
          rpc.call(
              address,
              group.scope(),
              new CopyDonor.NextCopyPage(opened.session(), number),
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
