package dev.cellar.catalog;

import static java.util.Objects.requireNonNull;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.error.WriteDoubt;
import dev.cellar.level.Build;
import dev.cellar.raft.GroupAssignment;
import dev.cellar.raft.GroupId;
import dev.cellar.raft.GroupReplica;
import dev.cellar.raft.RaftHost;
import dev.cellar.raft.RaftMember;
import dev.cellar.rpc.Message;
import dev.cellar.rpc.Rpc;
import dev.cellar.rpc.WireCodec;
import dev.cellar.util.Deadline;
import dev.cellar.util.Loop;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs this node's member of the catalog's group while it is a voter, and changes the catalog. */
public final class CatalogHost implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(CatalogHost.class);
  private static final long COMMIT_MILLIS = 3000;

  private record Open(CatalogState machine, GroupReplica group) {}

  private final RaftHost raft;
  private final Rpc rpc;
  private final ClusterDirectory directory;
  private final Path folder;
  private final Loop loop = new Loop("catalog", this::step);
  private final ReentrantLock updating = new ReentrantLock(true);
  private volatile @Nullable Open open;
  private CompletableFuture<Boolean> beat = CompletableFuture.completedFuture(true);
  private Deadline nextBeat = Deadline.inMillis(0);

  public CatalogHost(RaftHost raft, Rpc rpc, ClusterDirectory directory, Path folder) {
    this.raft = raft;
    this.rpc = rpc;
    this.directory = directory;
    this.folder = folder;
    rpc.serve(CatalogState.CopyCatalog.class, (scope, _) -> opened(scope).machine.state());
    serve(
        ClusterDirectory.ReadCatalog.class,
        read -> directory.diff(read.known(), update(UnaryOperator.identity())));
    directory.onChange(loop::wake);
  }

  public void start() {
    loop.start();
  }

  /**
   * Handles a message while this node leads the catalog. Others send it to {@link Catalog#GROUP}.
   */
  public <R, M extends Message<R>> void serve(Class<M> type, Function<M, R> handler) {
    rpc.serve(
        type,
        (scope, message) -> {
          opened(scope).group.leader();
          return handler.apply(message);
        });
  }

  /** This node's running member, if it has one. */
  public @Nullable RaftMember member() {
    Open current = open;
    return current == null ? null : current.group.member();
  }

  public Optional<Warning> warning() {
    return Optional.ofNullable(open)
        .flatMap(current -> current.group.damage())
        .map(DamagedLog.CATALOG::warning);
  }

  /**
   * Commits what the function makes of the present catalog, and returns that. The function refuses
   * by throwing, and returns its argument to change nothing.
   */
  public Catalog update(UnaryOperator<Catalog> change) {
    Deadline deadline = Deadline.inMillis(COMMIT_MILLIS);
    updating.lock();
    try {
      Open current = opened(null);
      RaftMember member = current.group.leader();
      if (deadline.passed()) {
        throw ProblemException.unavailable("the catalog is busy");
      }
      Catalog committed = requireNonNull(current.machine.state().catalog());
      Catalog base = Location.merge(committed, Location.in(directory.catalog()));
      if (!Build.CURRENT.supports(base.level())) {
        // Not requireSupport: a heartbeat's sender would take that refusal for its own, and stop.
        throw ProblemException.unavailable(
            "the catalog's leader cannot run at feature level " + base.level());
      }
      Catalog next;
      try {
        next = change.apply(base);
      } catch (ProblemException refusal) {
        commit(
            current.group, member, committed, base); // A deposed leader's refusal could be stale.
        throw refusal;
      }
      commit(current.group, member, committed, next);
      if (next.epoch() != base.epoch()) {
        WriteDoubt.note();
      }
      return next;
    } finally {
      updating.unlock();
    }
  }

  /** The feature level as last committed, which the directory's may exceed after a recovery. */
  public int committedLevel() {
    return requireNonNull(opened(null).machine.state().catalog()).level();
  }

  /** The moves of nodes that this one knows of and no commit has recorded. */
  public List<Location> unrecordedMoves() {
    Catalog committed = opened(null).machine.state().catalog();
    if (committed == null) {
      return List.of();
    }
    return Location.in(directory.catalog()).stream().filter(it -> it.isNewsTo(committed)).toList();
  }

  @Override
  public void close() {
    loop.close();
    Open last = open;
    leave();
    try {
      if (last != null) {
        last.machine.flush(); // Damage to the log then costs nothing.
      }
    } catch (ProblemException e) {
      LOG.warn("the catalog's last changes stay in its log: {}", e.getMessage());
    }
  }

  private static void commit(GroupReplica group, RaftMember member, Catalog base, Catalog next) {
    CatalogDiff diff = next.epoch() == base.epoch() ? null : CatalogDiff.between(base, next);
    var entry = new CatalogState.Change(base.epoch(), diff, null);
    if (!Deadline.inMillis(COMMIT_MILLIS)
        .await(member.propose(WireCodec.encode(entry)))
        .orElse(false)) {
      throw diff == null
          ? group.notLeader()
          : new ProblemException(ErrorCode.OUTCOME_UNKNOWN, "the catalog's leader changed");
    }
  }

  private long step() {
    Catalog catalog = directory.catalog();
    String self = raft.self().id();
    GroupId id = GroupAssignments.groupId(catalog, Catalog.GROUP);
    Open current = open;
    if (current != null && current.group.failure() != null && catalog.voters().includes(self)) {
      LOG.warn("restarting this node's member of the catalog: {}", current.group.failure());
      leave();
      return 1000;
    }
    if (!catalog.voters().includes(self) || (current != null && !current.group.id().equals(id))) {
      leave();
      return current == null ? 1000 : 0;
    }
    GroupAssignment assignment = GroupAssignments.of(catalog, Catalog.GROUP, self);
    if (current == null) {
      CatalogState machine = new CatalogState(folder, rpc, id, directory::adopt);
      if (machine.state().catalog() == null
          && assignment.kind() == GroupAssignment.Kind.FOUNDER
          && catalog.voters().all().size() == 1) {
        machine.seed(catalog);
      }
      current = new Open(machine, raft.open(rpc, id, machine, loop::wake));
      open = current;
    }
    long wait = current.group.step(assignment);
    keepAlive(current);
    return wait;
  }

  /** Followers tell a stuck log from a quiet one by these empty entries. */
  private void keepAlive(Open current) {
    RaftMember member = current.group.member();
    String leader = member == null ? null : member.leader();
    if (leader != null) {
      directory.learnLeader(Catalog.GROUP, leader);
    }
    if (member != null && member.leading() && nextBeat.passed() && beat.isDone()) {
      nextBeat = Deadline.inMillis(1000);
      beat = member.propose(WireCodec.encode(CatalogState.Change.KEEP_ALIVE));
    }
  }

  private void leave() {
    Open current = open;
    if (current != null) {
      RaftMember member = current.group.member();
      if (member != null && member.leading()) {
        member.handOver();
      }
      open = null;
      current.group.close();
      beat = CompletableFuture.completedFuture(true);
    }
  }

  private Open opened(@Nullable String scope) {
    Open current = open;
    if (current == null || (scope != null && !current.group.id().scope().equals(scope))) {
      throw new ProblemException(ErrorCode.NOT_LEADER, raft.self().id() + " is not a voter");
    }
    return current;
  }
}
