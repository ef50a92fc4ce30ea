package dev.cellar.backup;

import static java.util.Objects.requireNonNull;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogHost;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeClock;
import dev.cellar.raft.RaftMember;
import dev.cellar.shard.ShardHost;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.Deadline;
import dev.cellar.util.LeaderJob;
import dev.cellar.util.Loop;
import dev.cellar.util.Watchlist;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/** A node's part in backups and restores, as the leader of the catalog or of a shard. */
public final class BackupHost implements AutoCloseable {
  private static final long ROUND_MILLIS = 1000;

  private final long silenceMillis;

  private final CatalogHost catalog;

  private final Watchlist<Long, DatastoreState> held =
      new Watchlist<>(it -> it.anyPart(part -> !SessionEdits.sessionsIn(part.notes()).isEmpty()));
  private final ClusterDirectory directory;
  private final NodeClock clock;

  /** Only the catalog's leader keeps these. A new leader gives every session its full time. */
  private final Map<Long, Deadline> lapses = new ConcurrentHashMap<>();

  private final List<Loop> loops;

  /** A session that is silent for {@code timeout} is ended. */
  public BackupHost(
      CatalogHost catalog,
      ShardHost shard,
      ClusterDirectory directory,
      NodeClock clock,
      Duration timeout) {
    silenceMillis = timeout.toMillis();
    this.clock = clock;
    this.catalog = catalog;

    this.directory = directory;
    catalog.serve(BackupCall.BeginSession.class, _ -> begin());
    catalog.serve(BackupCall.RenewSession.class, call -> renew(call.session()));
    catalog.serve(
        BackupCall.EndSession.class,
        call -> {
          catalog.update(current -> SessionEdits.endUnlessStaging(current, call.session()));
          return true;
        });
    catalog.serve(BackupCall.EndRestore.class, call -> end(call.session()));
    catalog.serve(
        BackupCall.RecordBackup.class,
        call -> {
          catalog.update(current -> LastBackup.record(current, call, clock.micros()));
          return true;
        });
    catalog.serve(BackupCall.StageDatastore.class, this::stage);
    catalog.serve(
        BackupCall.PublishDatastores.class,
        call -> {
          catalog.update(current -> SessionEdits.publish(current, call));
          return true;
        });
    shard.serve(BackupCall.HoldParts.class, PartitionBackup::hold);
    shard.serve(PartitionBackup.ReachCut.class, PartitionBackup.ReachCut::run);
    shard.serve(BackupCall.ReadPart.class, PartitionBackup::read);
    shard.serve(BackupCall.LoadPart.class, PartitionBackup::load);
    shard.serve(BackupCall.SealPart.class, PartitionBackup::seal);
    loops =
        List.of(
            new Loop(
                "backup sessions",
                new LeaderJob<>(
                    catalog::member, RaftMember::leading, _ -> endSilentSessions(), lapses::clear)),
            new Loop(
                "backup holds",
                new LeaderJob<>(shard::replica, ShardReplica::leading, this::releaseEndedHolds)));
    loops.forEach(loop -> directory.onChange(loop::wake));
  }

  /**
   * Fails every backup and restore under way, since a rebuilt shard may lack its holds and loads.
   */
  public static Catalog endSessions(Catalog catalog) {
    Catalog ended = catalog;
    for (long session : SessionEdits.sessionsIn(catalog.attachments())) {
      ended = SessionEdits.end(ended, session);
    }
    return ended;
  }

  /** The ledger is left out: a backup holds no intents, so it needs no verdicts. */
  static List<DatastoreDescriptor> visible(Catalog catalog) {
    return catalog.datastores().values().stream()
        .filter(it -> it.usable() && !it.restoring() && !it.name().equals(DatastoreNames.LEDGER))
        .filter(it -> !it.name().equals(DatastoreNames.CLAIMS))
        .toList();
  }

  public void start() {
    loops.forEach(Loop::start);
  }

  @Override
  public void close() {
    loops.forEach(Loop::close);
  }

  private BackupCall.Inventory begin() {
    AtomicLong session = new AtomicLong();
    Catalog begun =
        catalog.update(current -> {
          session.set(current.nextId());
          return SessionEdits.begin(current);
        });
    return new BackupCall.Inventory(
        session.get(),
        begun.cluster(),
        clock.micros(),
        (int)
            begun.nodes().values().stream()
                .filter(it -> it.standing() == Node.Standing.ACTIVE)
                .count(),
        begun.recoveredAt(),
        visible(begun));
  }

  private boolean renew(long session) {
    SessionEdits.requireOpen(catalog.update(UnaryOperator.identity()), session);
    lapses.put(session, Deadline.inMillis(silenceMillis));
    return true;
  }

  private boolean end(long session) {
    catalog.update(current -> SessionEdits.end(current, session));
    return true;
  }

  private long stage(BackupCall.StageDatastore call) {
    Catalog staged = catalog.update(current -> SessionEdits.stage(current, call));
    String name = DatastoreNames.hiddenName(call.session(), call.name());
    return requireNonNull(staged.datastores().get(name)).id();
  }

  private long endSilentSessions() {
    List<Long> open = SessionEdits.sessionsIn(directory.catalog().attachments());
    lapses.keySet().retainAll(open);
    for (long session : open) {
      if (lapses.computeIfAbsent(session, _ -> Deadline.inMillis(silenceMillis)).passed()) {
        end(session);
      }
    }
    return ROUND_MILLIS;
  }

  /** A catalog whose ids have passed a session's number knows whether it is open. */
  private long releaseEndedHolds(ShardReplica replica) {
    Catalog known = directory.catalog();
    Predicate<Long> ended =
        session ->
            session < known.nextId()
                && !known.attachments().containsKey(SessionEdits.nameOf(session));
    for (DatastoreState state : held.in(replica.state().datastores())) {
      long datastore = state.definition().id();
      if (!releases(replica.state(), datastore, ended).isEmpty()) {
        replica.submit(context -> {
          releases(context.state(), datastore, ended).forEach(context::emit);
          return true;
        });
      }
    }
    return ROUND_MILLIS;
  }

  private static List<Effect> releases(ShardState state, long datastore, Predicate<Long> ended) {
    List<Effect> releases = new ArrayList<>();
    for (PartitionState partition : state.owned(datastore)) {
      SessionEdits.sessionsIn(partition.notes()).stream()
          .filter(ended)
          .map(SessionEdits::nameOf)
          .forEach(name -> releases.add(new Effect.SetNote(datastore, partition.id(), name, null)));
    }
    return releases;
  }
}
