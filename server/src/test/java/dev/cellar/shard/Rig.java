package dev.cellar.shard;

import dev.cellar.TempFolders;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.Partition;
import dev.cellar.catalog.Shard;
import dev.cellar.catalog.Voters;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Outcome;
import dev.cellar.model.Partitioning;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.TokenRange;
import dev.cellar.raft.GroupId;
import dev.cellar.raft.LogEntry;
import dev.cellar.raft.ReplicatedLog;
import dev.cellar.shard.cells.CellDecision;
import dev.cellar.shard.cells.CellOps;
import dev.cellar.shard.partitions.ConfigureDatastore;
import dev.cellar.shard.sequencer.LeaseTerms;
import dev.cellar.shard.sequencer.PendingWrites;
import dev.cellar.shard.sequencer.Sequencer;
import dev.cellar.shard.sequencer.ShardClock;
import dev.cellar.shard.sequencer.ShardOperation;
import dev.cellar.shard.state.DatastoreDefinition;
import dev.cellar.shard.store.Checkpoint;
import dev.cellar.shard.store.ShardStore;
import dev.cellar.sql.CellReader;
import dev.cellar.sql.Database;
import dev.cellar.sql.OwnerStamp;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.nio.ByteBuffer;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** One replica's store on SQLite, with a log that the test controls in the place of Raft. */
public final class Rig implements AutoCloseable {
  public static final long DATASTORE = 1;
  public static final GroupId GROUP = new GroupId("s1", 1);
  public static final DatastoreDefinition DEFINITION =
      new DatastoreDefinition(DATASTORE, "t", 1, DatastoreSettings.of(Partitioning.RANGE, 1));

  /** A catalog of two shards that maps the whole datastore to s1. */
  public static final Catalog CATALOG =
      Catalog.founded("c", "a", "", "")
          .edit()
          .put(new Shard("s2", Voters.foundedBy(List.of("n2")), false))
          .put(
              new DatastoreDescriptor(
                  DATASTORE,
                  "t",
                  0,
                  DatastoreDescriptor.State.READY,
                  1,
                  DEFINITION.settings(),
                  Map.of(),
                  List.of(new Partition(2, TokenRange.ALL, "s1", null))))
          .done();

  public final Database database;
  public final ShardStore store;

  public Rig() {
    this(Database.embedded(TempFolders.create("rig").resolve("cellar.db")));
  }

  public Rig(Database database) {
    this.database = database;
    database.claim(OwnerStamp.of("c", "n1", "127.0.0.1:1"));
    store = new ShardStore(database, Checkpoint.blank(GROUP), null);
  }

  public static CellKey key(String row) {
    return new CellKey(Bytes.utf8(row), Bytes.utf8(row), Bytes.utf8("c"));
  }

  public static ShardOperation<Boolean> creation() {
    return new ConfigureDatastore(
            DEFINITION, List.of(new Partition(2, TokenRange.ALL, "s1", null)), false)
        ::decide;
  }

  public synchronized boolean append(long term, Bytes data) {
    ByteBuffer buffer = data == null ? null : ByteBuffer.wrap(data.array());
    return store.apply(new LogEntry(term, store.applied().index() + 1, buffer, null));
  }

  public Sequencer lead(long term, ReplicatedLog.Proposer log, Deadline firstProposal) {
    ShardClock clock = new ShardClock(new NodeClock(InstantSource.system(), System::nanoTime), 0);
    return new Sequencer(
        term,
        log,
        store.state(),
        new PendingWrites(store),
        clock,
        LeaseTerms.STANDARD.leaseMillis(),
        firstProposal);
  }

  /** A leader whose every batch is accepted, with the datastore created. */
  public Sequencer leadAlone() {
    Sequencer sequencer =
        lead(1, data -> CompletableFuture.completedFuture(append(1, data)), Deadline.inMillis(0));
    sequencer.submit(creation(), Deadline.inMillis(60_000));
    store.flush();
    return sequencer;
  }

  public static List<Outcome> decide(Sequencer sequencer, boolean atomic, CellOp... ops) {
    return sequencer.submit(
        new CellDecision(
            new CellOps(DATASTORE, List.of(ops), atomic, ReadConsistency.STRONG, 0, 0),
            Map.of(),
            0),
        Deadline.inMillis(60_000));
  }

  /** Every stored version, in order of position. */
  public List<CellVersion> cells() {
    store.flush();
    return database.read(sql ->
        new CellReader(sql, store.state().datastore(DATASTORE).table()).stored(0, 0, 100_000));
  }

  @Override
  public void close() {
    store.close();
    database.close();
  }
}
