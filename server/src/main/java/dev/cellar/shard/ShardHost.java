package dev.cellar.shard;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Directory;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.Report;
import dev.cellar.catalog.Seats;
import dev.cellar.catalog.Voters;
import dev.cellar.catalog.Warning;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.ErrorCode;
import dev.cellar.raft.Applied;
import dev.cellar.raft.Deadline;
import dev.cellar.raft.GroupId;
import dev.cellar.raft.Loop;
import dev.cellar.raft.Member;
import dev.cellar.raft.Message;
import dev.cellar.raft.RaftHost;
import dev.cellar.raft.Rpc;
import dev.cellar.storage.Database;
import dev.cellar.storage.Stamp;
import dev.cellar.storage.StateTable;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps this node's replica in the shard and the role that the catalog gives it. */
public final class ShardHost implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ShardHost.class);

  private final Database database;
  private final Stamp stamp;
  private final RaftHost raft;
  private final Rpc rpc;
  private final Directory directory;
  private final NodeClock clock;
  private final Loop loop = new Loop("shard", this::step);
  private final Janitor janitor;
  private volatile @Nullable Replica replica;
  private volatile @Nullable String trouble;
  private Deadline nextHandOver = Deadline.inMillis(0);
  private boolean wiped;

  public ShardHost(
      Database database,
      Stamp stamp,
      RaftHost raft,
      Rpc rpc,
      Directory directory,
      NodeClock clock) {
    this.database = database;
    this.stamp = stamp;
    this.raft = raft;
    this.rpc = rpc;
    this.directory = directory;
    this.clock = clock;
    janitor = new Janitor(database, directory, this::replica);
    directory.onChange(loop::wake);
    serve(CellOps.class, CellOps::run);
    serve(ReadVersion.class, ReadVersion::run);
    serve(ReadHistory.class, ReadHistory::run);
    serve(Scan.class, Scan::run);
    serve(EraseRow.class, EraseRow::run);
    serve(Configure.class, Configure::run);
    serve(CopyDonor.OpenCopy.class, (open, at) -> at.donor().open(open));
    serve(CopyDonor.NextCopyPage.class, (next, at) -> at.donor().next(next));
    serve(Splits.FindMedian.class, Splits.FindMedian::run);
    serve(Splits.SplitPartition.class, Splits.SplitPartition::run);
    serve(MoveSource.Export.class, MoveSource.Export::run);
    serve(MoveTarget.Stage.class, (stage, at) -> at.submit(stage));
    serve(MoveTarget.Pull.class, (pull, at) -> pull.run(at, rpc));
    serve(MoveTarget.Abandon.class, (abandon, at) -> at.submit(abandon));
    serve(MoveTarget.Claim.class, (claim, at) -> at.submit(claim));
    serve(Janitor.IsSwept.class, Janitor.IsSwept::run);
  }

  /** Refuses to start where the database lacks what no other node can give it. */
  public void start() {
    Catalog catalog = directory.catalog();
    Node self = catalog.nodes().get(stamp.node());
    String shard = self == null ? null : self.shard();
    if (shard != null && catalog.nodesOf(shard).size() == 1) {
      Applied applied = load().map(Checkpoint::applied).orElse(Applied.NOTHING);
      if (!raft.logContinues(Seats.groupId(catalog, shard), applied)) {
        throw CellarException.refused(
            "the database is empty or older than this node's log, and shard "
                + shard
                + " has no other node to copy from; start it with the database that it last used");
      }
    }
    loop.start();
    janitor.start();
  }

  /** Handles a message on this node's replica of the shard that the message is meant for. */
  public <R, M extends Message<R>> void serve(Class<M> type, BiFunction<M, Replica, R> handler) {
    rpc.serve(
        type,
        (scope, message) -> {
          Replica current = replica;
          if (current == null || !current.id().scope().equals(scope)) {
            throw new CellarException(
                ErrorCode.NOT_LEADER,
                Objects.requireNonNullElse(trouble, stamp.node() + " has no replica of it open"));
          }
          return handler.apply(message, current);
        });
  }

  public @Nullable Replica replica() {
    return replica;
  }

  /** One caller at a time. */
  public Report.@Nullable Replica report() {
    Replica current = replica;
    return current == null ? null : current.report();
  }

  public Optional<Warning> warning() {
    return Optional.ofNullable(trouble).map(reason -> new Warning("replica-stopped", reason));
  }

  @Override
  public void close() {
    janitor.close();
    loop.close();
    closeReplica();
  }

  private long step() {
    try {
      return reconcile(directory.catalog());
    } catch (CellarException e) {
      if (replica == null) {
        trouble = e.getMessage();
      }
      throw e;
    }
  }

  private long reconcile(Catalog catalog) {
    Node self = catalog.nodes().get(stamp.node());
    String shard = self == null ? null : self.shard();
    GroupId wanted = shard == null ? null : Seats.groupId(catalog, shard);
    Replica current = replica;
    if (current != null && (!current.id().equals(wanted) || failed(current, catalog))) {
      closeReplica();
      return current.id().equals(wanted) ? 500 : 0;
    }
    if (wanted == null) {
      if (self != null && !wiped) {
        load().ifPresent(this::abandon);
        wiped = true;
      }
      // Leaderless datastores use a spare's database, so one that was emptied is claimed again.
      wiped = false;
      wiped = self != null && database.read(_ -> true);
      trouble = null;
      return 1000;
    }
    if (current == null) {
      current = open(catalog, wanted);
      replica = current;
      trouble = null;
      wiped = false;
    }
    long wait = current.group().step(Seats.of(catalog, wanted.name(), stamp.node()));
    lead(current);
    return wait;
  }

  private boolean failed(Replica current, Catalog catalog) {
    String reason =
        current.store().failure() != null ? current.store().failure() : current.group().failure();
    Voters voters = catalog.votersOf(current.id().name());
    // Ratis closes a member that it has removed, a moment before the catalog says so.
    if (reason != null
        && (voters.target().contains(stamp.node()) || current.store().failure() != null)) {
      LOG.warn("restarting this node's replica of {}: {}", current.id().name(), reason);
      trouble = reason;
    }
    return reason != null;
  }

  private void lead(Replica current) {
    Member member = current.group().member();
    String leader = member == null ? null : member.leader();
    if (leader != null) {
      directory.learnLeader(current.id().name(), leader);
    }
    boolean unfit = current.store().stalled() || clock.warning().isPresent();
    if (unfit
        && current.leading()
        && member != null
        && member.voters().size() > 1
        && nextHandOver.passed()) {
      nextHandOver = Deadline.inMillis(30_000);
      current.handOver();
    }
    current.followLeadership();
  }

  private Replica open(Catalog catalog, GroupId wanted) {
    Checkpoint found = load().orElse(null);
    boolean survivor =
        found != null
            && found.group().name().equals(wanted.name())
            && !found.group().equals(wanted)
            && catalog.votersOf(wanted.name()).founders().equals(List.of(stamp.node()));
    if (found == null) {
      ShardCopier.wipe(database); // A copy may have been cut short.
    } else if (!found.group().equals(wanted) && !survivor) {
      abandon(found);
      found = null;
    }
    ShardStore store =
        new ShardStore(
            database,
            found == null ? Checkpoint.blank(wanted) : found,
            new ShardCopier(database, rpc));
    try {
      if (found != null && survivor) {
        raft.replayLog(found.group(), store);
        store.rebase(wanted, Recovery.align(store.state(), catalog, wanted.name()));
        raft.discardLog(found.group());
      }
    } catch (RuntimeException e) {
      store.close();
      throw e;
    }
    return new Replica(
        database, store, raft.open(rpc, wanted, store, loop::wake), clock, directory::vouched);
  }

  private Optional<Checkpoint> load() {
    database.claim(stamp);
    return Checkpoint.decode(database.read(StateTable::readAll));
  }

  /** Deletes the data of a group that the catalog says this node has left. */
  private void abandon(Checkpoint old) {
    raft.discardLog(old.group());
    ShardCopier.wipe(database);
  }

  private void closeReplica() {
    Replica current = replica;
    if (current != null) {
      current.handOver();
      replica = null;
      current.close();
    }
  }
}
