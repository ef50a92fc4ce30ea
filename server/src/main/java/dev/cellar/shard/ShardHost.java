package dev.cellar.shard;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DamagedLog;
import dev.cellar.catalog.GroupAssignments;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.NodeReport;
import dev.cellar.catalog.Voters;
import dev.cellar.catalog.Warning;
import dev.cellar.error.ProblemException;
import dev.cellar.raft.AppliedIndex;
import dev.cellar.raft.GroupId;
import dev.cellar.raft.ReplicatedLog;
import dev.cellar.rpc.Message;
import dev.cellar.rpc.Rpc;
import dev.cellar.shard.cells.CellOps;
import dev.cellar.shard.cells.ReadHistory;
import dev.cellar.shard.cells.ReadVersion;
import dev.cellar.shard.cells.Scan;
import dev.cellar.shard.intents.Prepare;
import dev.cellar.shard.intents.ReadCells;
import dev.cellar.shard.intents.Resolve;
import dev.cellar.shard.partitions.ConfigureDatastore;
import dev.cellar.shard.partitions.EntryMove;
import dev.cellar.shard.partitions.MoveSource;
import dev.cellar.shard.partitions.MoveTarget;
import dev.cellar.shard.partitions.Ownership;
import dev.cellar.shard.partitions.Splits;
import dev.cellar.shard.partitions.Survivors;
import dev.cellar.shard.retention.ErasePrefix;
import dev.cellar.shard.retention.EraseRow;
import dev.cellar.shard.retention.StorageCleaner;
import dev.cellar.shard.scan.Walks;
import dev.cellar.shard.sequencer.LeaseTerms;
import dev.cellar.shard.state.ShardState;
import dev.cellar.shard.store.Checkpoint;
import dev.cellar.shard.store.ShardStore;
import dev.cellar.shard.store.SnapshotReceiver;
import dev.cellar.shard.store.SnapshotSender;
import dev.cellar.sql.Database;
import dev.cellar.sql.OwnerStamp;
import dev.cellar.sql.StateTable;
import dev.cellar.util.Deadline;
import dev.cellar.util.Loop;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps this node's replica in the shard and the role that the catalog gives it. */
public final class ShardHost implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ShardHost.class);

  private static final long CENSUS_MILLIS = 2000;

  /**
   * A copy that the catalog no longer wants here, and why it is not deleted yet, once that is
   * known.
   */
  private record Kept(Checkpoint copy, @Nullable String reason) {}

  private final Database database;
  private final OwnerStamp stamp;
  private final ReplicatedLog.Host raft;
  private final Rpc rpc;
  private final ClusterDirectory directory;
  private final NodeClock clock;
  private final LeaseTerms lease;
  private final Loop loop = new Loop("shard", this::step);
  private final StorageCleaner cleaner;
  private final Survivors survivors;
  private volatile @Nullable ShardReplica replica;
  private volatile @Nullable String trouble;
  private volatile @Nullable Kept kept;
  private final Walks walks = new Walks(this::appended);
  private final StorageOutage outage = new StorageOutage();
  private Deadline nextHandOver = Deadline.inMillis(0);
  private final AtomicReference<@Nullable CompletableFuture<Boolean>> handOverWanted =
      new AtomicReference<>();
  private boolean wiped;

  public ShardHost(
      Database database,
      OwnerStamp stamp,
      ReplicatedLog.Host raft,
      Rpc rpc,
      ClusterDirectory directory,
      NodeClock clock,
      LeaseTerms lease) {
    this.lease = lease;
    this.database = database;
    this.stamp = stamp;
    this.raft = raft;
    this.rpc = rpc;
    this.directory = directory;
    this.clock = clock;
    cleaner = new StorageCleaner(database, directory, this::replica);
    survivors = new Survivors(rpc, directory);
    directory.onChange(loop::wake);
    serve(CellOps.class, CellOps::run);
    serve(ReadVersion.class, ReadVersion::run);
    serve(ReadHistory.class, ReadHistory::run);
    serve(Scan.class, (scan, at) -> scan.run(at, walks));
    serve(EraseRow.class, EraseRow::run);
    serve(ErasePrefix.class, ErasePrefix::run);
    serve(ErasePrefix.ListRows.class, ErasePrefix.ListRows::run);
    serve(Prepare.class, Prepare::run);
    serve(Resolve.class, (resolve, at) -> at.submit(resolve));
    serve(ReadCells.class, ReadCells::run);
    serve(ConfigureDatastore.class, ConfigureDatastore::run);
    serve(SnapshotSender.OpenCopy.class, (open, at) -> at.donor().open(open));
    serve(SnapshotSender.NextCopyPage.class, (next, at) -> at.donor().next(next));
    serve(Splits.FindMedian.class, Splits.FindMedian::run);
    serve(Splits.SplitPartition.class, Splits.SplitPartition::run);
    serve(MoveSource.Export.class, MoveSource.Export::run);
    serve(EntryMove.ExportEntries.class, EntryMove.ExportEntries::run);
    serve(MoveTarget.Stage.class, (stage, at) -> at.submit(stage));
    serve(MoveTarget.Pull.class, (pull, at) -> pull.run(at, rpc));
    serve(MoveTarget.Abandon.class, (abandon, at) -> at.submit(abandon));
    serve(MoveTarget.Confirm.class, (confirm, at) -> at.submit(confirm));
    serve(Ownership.Census.class, Ownership.Census::run);
    serve(Survivors.ShowClock.class, Survivors.ShowClock::run);
    serve(StorageCleaner.IsSwept.class, StorageCleaner.IsSwept::run);
  }

  /** Refuses to start where the database lacks what no other node can give it. */
  public void start() {
    Catalog catalog = directory.catalog();
    Node self = catalog.nodes().get(stamp.node());
    String shard = self == null ? null : self.shard();
    if (shard != null && catalog.nodesOf(shard).size() == 1) {
      AppliedIndex applied = load().map(Checkpoint::applied).orElse(AppliedIndex.NOTHING);
      if (!raft.logContinues(GroupAssignments.groupId(catalog, shard), applied)) {
        throw ProblemException.refused(
            "the database is empty or older than this node's log, and shard "
                + shard
                + " has no other node to copy from; start it with the database that it last used");
      }
    }
    if (shard == null) {
      // The very first report must name a copy, or the node would be given other work.
      kept = load().map(copy -> new Kept(copy, null)).orElse(null);
    }
    loop.start();
    cleaner.start();
  }

  /** Handles a message on this node's replica of the shard that the message is meant for. */
  public <R, M extends Message<R>> void serve(
      Class<M> type, BiFunction<M, ShardReplica, R> handler) {
    rpc.serve(
        type,
        (scope, message) -> {
          ShardReplica current = replica;
          if (current == null || !current.id().scope().equals(scope)) {
            throw new ProblemException(
                ErrorCode.NOT_LEADER,
                Objects.requireNonNullElse(trouble, stamp.node() + " has no replica of it open"));
          }
          return handler.apply(message, current);
        });
  }

  public Walks walks() {
    return walks;
  }

  public @Nullable ShardReplica replica() {
    return replica;
  }

  /** One caller at a time. A kept copy is reported too, so that a recovery can start from it. */
  public NodeReport.@Nullable Replica report() {
    ShardReplica current = replica;
    if (current != null) {
      return current.report();
    }
    Kept old = kept;
    return old == null
        ? null
        : new NodeReport.Replica(
            old.copy.group().name(),
            old.copy.group().generation(),
            NodeReport.Role.COPYING,
            old.copy.applied().term(),
            old.copy.applied().index(),
            old.copy.state().clock(),
            List.of(),
            Map.of());
  }

  /** For how long this node's database or disk has kept failing. */
  public long failingMicros() {
    return outage.micros();
  }

  public Optional<Warning> warning() {
    Optional<String> damage = Optional.ofNullable(replica).flatMap(it -> it.group().damage());
    if (damage.isPresent()) {
      return damage.map(DamagedLog.SHARD::warning);
    }
    Kept old = kept;
    if (old != null && old.reason != null) {
      return Optional.of(new Warning("unmapped-data", old.reason));
    }
    return Optional.ofNullable(trouble).map(reason -> new Warning("replica-stopped", reason));
  }

  @Override
  public void close() {
    cleaner.close();
    loop.close();
    closeReplica();
  }

  private long appended() {
    ShardReplica current = replica;
    return current == null ? 0 : current.store().memory().appended();
  }

  private long step() {
    try {
      return reconcile(directory.catalog());
    } catch (RuntimeException e) {
      if (replica == null) {
        trouble = e.getMessage();
        outage.failed(clock.micros(), -1);
        kept = null;
      }
      throw e;
    }
  }

  private long reconcile(Catalog catalog) {
    Node self = catalog.nodes().get(stamp.node());
    String shard = self == null ? null : self.shard();
    GroupId wanted = shard == null ? null : GroupAssignments.groupId(catalog, shard);
    ShardReplica current = replica;
    if (current != null && (!current.id().equals(wanted) || failed(current, catalog))) {
      kept =
          current.id().equals(wanted)
              ? null
              : new Kept(current.store().latest().checkpoint(), null);
      closeReplica();
      return current.id().equals(wanted) ? 500 : 0;
    }
    if (wanted == null) {
      if (self != null && !wiped && !load().map(old -> abandon(old, catalog)).orElse(true)) {
        return 250;
      }
      kept = null;
      // Leaderless datastores use a spare's database, so one that was emptied is claimed again.
      wiped = false;
      wiped = self != null && database.read(_ -> true);
      trouble = null;
      outage.end();
      return 1000;
    }
    if (current == null) {
      wiped = false;
      current = open(catalog, wanted);
      if (current == null) {
        return 250;
      }
      replica = current;
      trouble = null;
      kept = null;
    }
    if (current.store().stalled()) {
      outage.failed(clock.micros(), current.store().applied().index());
    } else {
      outage.running(clock.micros(), current.store().durable().index());
    }
    long wait = current.group().step(GroupAssignments.of(catalog, wanted.name(), stamp.node()));
    lead(current);
    return wait;
  }

  private boolean failed(ShardReplica current, Catalog catalog) {
    String reason =
        current.store().failure() != null ? current.store().failure() : current.group().failure();
    Voters voters = catalog.votersOf(current.id().name());
    // Ratis closes a member that it has removed, a moment before the catalog says so.
    if (reason != null
        && (voters.target().contains(stamp.node()) || current.store().failure() != null)) {
      LOG.warn("restarting this node's replica of {}: {}", current.id().name(), reason);
      trouble = reason;
      outage.failed(clock.micros(), current.store().applied().index());
    }
    return reason != null;
  }

  /**
   * For a node that is about to stop, so that writes go on elsewhere while it finishes its work.
   */
  public void handOver() {
    ShardReplica current = replica;
    if (current != null && canHandOver(current)) {
      CompletableFuture<Boolean> done = new CompletableFuture<>();
      handOverWanted.set(done);
      loop.wake();
      Deadline.inMillis(1000).await(done);
    }
  }

  private static boolean canHandOver(ShardReplica current) {
    ReplicatedLog.Member member = current.group().member();
    return current.leading() && member != null && member.voters().size() > 1;
  }

  private void lead(ShardReplica current) {
    ReplicatedLog.Member member = current.group().member();
    String leader = member == null ? null : member.leader();
    if (leader != null) {
      directory.learnLeader(current.id().name(), leader);
    }
    boolean unfit = current.store().stalled() || clock.warning().isPresent();
    CompletableFuture<Boolean> asked = handOverWanted.getAndSet(null);
    if ((asked != null || (unfit && nextHandOver.passed())) && canHandOver(current)) {
      nextHandOver = Deadline.inMillis(30_000);
      current.handOver();
    }
    if (asked != null) {
      asked.complete(true);
    }
    current.followLeadership(member != null && stamp.node().equals(member.leader()));
  }

  /** Null while an older copy is in the way. */
  private @Nullable ShardReplica open(Catalog catalog, GroupId wanted) {
    Checkpoint found = load().orElse(null);
    boolean survivor =
        found != null
            && found.group().name().equals(wanted.name())
            && !found.group().equals(wanted)
            && catalog.votersOf(wanted.name()).founders().equals(List.of(stamp.node()));
    if (found == null) {
      SnapshotReceiver.wipe(database); // A copy may have been cut short.
    } else if (!found.group().equals(wanted) && !survivor) {
      if (!abandon(found, catalog)) {
        return null;
      }
      found = null;
    }
    Checkpoint stored = found == null ? Checkpoint.blank(wanted) : found;
    ShardStore store = new ShardStore(database, stored, new SnapshotReceiver(database, rpc));
    try {
      if (found != null && survivor) {
        raft.replayLog(found.group(), store);
        ShardState aligned;
        try {
          aligned = survivors.align(catalog, wanted, store.state());
        } catch (ProblemException e) {
          keep(found, "cannot tell which partitions have left it: " + e.getMessage());
          store.close();
          return null;
        }
        store.rebase(wanted, aligned);
        raft.discardLog(found.group());
      }
    } catch (RuntimeException e) {
      store.close();
      throw e;
    }
    return new ShardReplica(
        store, raft.open(rpc, wanted, store, loop::wake), clock, lease, directory::vouched);
  }

  private Optional<Checkpoint> load() {
    database.claim(stamp);
    return Checkpoint.decode(database.read(StateTable::readAll));
  }

  /**
   * Deletes the data of a group that the catalog says this node has left, once working shards own
   * all that it did. The catalog's word is not enough: it may have been rebuilt, or name a survivor
   * that has yet to replay its log.
   */
  private boolean abandon(Checkpoint old, Catalog catalog) {
    Optional<String> reason =
        Ownership.whyKeep(old.state(), catalog, Ownership.census(directory, CENSUS_MILLIS));
    if (reason.isPresent()) {
      keep(old, reason.get());
      return false;
    }
    kept = null;
    raft.discardLog(old.group());
    SnapshotReceiver.wipe(database);
    return true;
  }

  private void keep(Checkpoint copy, String reason) {
    kept = new Kept(copy, "it keeps its old copy of %s: %s".formatted(copy.group().name(), reason));
    trouble = null;
    outage.end();
  }

  private void closeReplica() {
    ShardReplica current = replica;
    if (current != null) {
      current.handOver();
      replica = null;
      current.close();
    }
  }
}
