package dev.cellar.shard;

import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.Partition;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.DatastoreSettings;
import dev.cellar.cell.Partitioning;
import dev.cellar.cell.TokenRange;
import dev.cellar.raft.Deadline;
import dev.cellar.raft.Entry;
import dev.cellar.raft.GroupId;
import dev.cellar.storage.CellReader;
import dev.cellar.storage.Database;
import dev.cellar.storage.Stamp;
import dev.cellar.testing.Folders;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** One replica's store on SQLite, with a log that the test controls in the place of Raft. */
final class Rig implements AutoCloseable {
  static final long DATASTORE = 1;
  static final GroupId GROUP = new GroupId("s1", 1);
  static final Definition DEFINITION =
      new Definition(DATASTORE, "t", 1, DatastoreSettings.of(Partitioning.RANGE, 1));

  final Database database = Database.embedded(Folders.temporary("rig").resolve("cellar.db"));
  final ShardStore store;

  Rig() {
    database.claim(Stamp.of("c", "n1", "127.0.0.1:1"));
    store = new ShardStore(database, Checkpoint.blank(GROUP), null);
  }

  static CellKey key(String row) {
    return new CellKey(Bytes.utf8(row), Bytes.utf8(row), Bytes.utf8("c"));
  }

  static Operation<Boolean> creation() {
    return new Configure(DEFINITION, List.of(new Partition(2, TokenRange.ALL, "s1", null)), false)
        ::decide;
  }

  synchronized boolean append(long term, Bytes data) {
    return store.apply(new Entry(term, store.applied().index() + 1, data, null));
  }

  Sequencer lead(
      long term, Function<Bytes, CompletableFuture<Boolean>> log, Deadline firstProposal) {
    ShardClock clock = new ShardClock(new NodeClock(InstantSource.system(), System::nanoTime), 0);
    return new Sequencer(
        term, log, store.state(), new Pending(store.heads(), database), clock, firstProposal);
  }

  /** A leader whose every batch is accepted, with the datastore created. */
  Sequencer leadAlone() {
    Sequencer sequencer =
        lead(1, data -> CompletableFuture.completedFuture(append(1, data)), Deadline.inMillis(0));
    sequencer.submit(creation(), Deadline.inMillis(60_000));
    store.flush();
    return sequencer;
  }

  static List<Outcome> decide(Sequencer sequencer, boolean atomic, CellOp... ops) {
    return sequencer.submit(
        new CellDecision(
            new CellOps(DATASTORE, List.of(ops), atomic, Consistency.STRONG, 0, 0), Map.of(), 0),
        Deadline.inMillis(60_000));
  }

  /** Every stored version, in order of position. */
  List<Cell> cells() {
    store.flush();
    return database.read(
        sql -> new CellReader(sql, store.state().holding(DATASTORE).table()).stored(0, 0, 100_000));
  }

  @Override
  public void close() {
    store.close();
    database.close();
  }
}
