package dev.cellar.backup;

import static java.util.Objects.requireNonNull;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogHost;
import dev.cellar.catalog.Datastore;
import dev.cellar.catalog.Directory;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeClock;
import dev.cellar.raft.Deadline;
import dev.cellar.raft.Loop;
import dev.cellar.raft.Member;
import dev.cellar.shard.Effect;
import dev.cellar.shard.Holding;
import dev.cellar.shard.Part;
import dev.cellar.shard.Replica;
import dev.cellar.shard.ShardHost;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/** A node's part in backups and restores, as the leader of the catalog or of a shard. */
public final class BackupHost implements AutoCloseable {
  /** Longer than a failover, and than a command's patience with one call. */
  private final long silenceMillis = Long.getLong("cellar.backupSilenceMillis", 120_000);

  private final CatalogHost catalog;
  private final ShardHost shard;
  private final Directory directory;
  private final NodeClock clock;

  /** Only the catalog's leader keeps these. A new leader gives every session its full time. */
  private final Map<Long, Deadline> lapses = new ConcurrentHashMap<>();

  private final Loop loop = new Loop("tidying after backups", this::tidy);

  public BackupHost(CatalogHost catalog, ShardHost shard, Directory directory, NodeClock clock) {
    this.clock = clock;
    this.catalog = catalog;
    this.shard = shard;
    this.directory = directory;
    catalog.serve(Call.BeginSession.class, _ -> begin());
    catalog.serve(Call.RenewSession.class, call -> renew(call.session()));
    catalog.serve(Call.EndSession.class, call -> end(call.session()));
    catalog.serve(Call.StageDatastore.class, this::stage);
    catalog.serve(
        Call.PublishDatastores.class,
        call -> {
          catalog.update(current -> Staging.publish(current, call));
          return true;
        });
    shard.serve(Call.HoldParts.class, PartReader::hold);
    shard.serve(Call.ReadPart.class, PartReader::read);
    shard.serve(Call.LoadPart.class, PartLoader::load);
    shard.serve(Call.SealPart.class, PartLoader::seal);
    directory.onChange(loop::wake);
  }

  /**
   * Fails every backup and restore under way, since a rebuilt shard may lack its holds and loads.
   */
  public static Catalog endSessions(Catalog catalog) {
    Catalog ended = catalog;
    for (long session : Staging.sessionsIn(catalog.attachments())) {
      ended = Staging.end(ended, session);
    }
    return ended;
  }

  public void start() {
    loop.start();
  }

  @Override
  public void close() {
    loop.close();
  }

  private Call.Inventory begin() {
    AtomicLong session = new AtomicLong();
    Catalog begun =
        catalog.update(current -> {
          session.set(current.nextId());
          return Staging.begin(current);
        });
    return new Call.Inventory(
        session.get(),
        begun.cluster(),
        clock.micros(),
        (int)
            begun.nodes().values().stream()
                .filter(it -> it.standing() == Node.Standing.ACTIVE)
                .count(),
        begun.recoveredAt(),
        begun.datastores().values().stream().filter(it -> it.usable() && !it.restoring()).toList());
  }

  private boolean renew(long session) {
    Staging.requireOpen(catalog.update(UnaryOperator.identity()), session);
    lapses.put(session, Deadline.inMillis(silenceMillis));
    return true;
  }

  private boolean end(long session) {
    catalog.update(current -> Staging.end(current, session));
    return true;
  }

  private long stage(Call.StageDatastore call) {
    Catalog staged = catalog.update(current -> Staging.stage(current, call));
    return requireNonNull(
            staged.datastores().get(Datastore.hiddenName(call.session(), call.name())))
        .id();
  }

  private long tidy() {
    endSilentSessions();
    Replica replica = shard.replica();
    if (replica != null && replica.leading()) {
      releaseEndedHolds(replica);
    }
    return 1000;
  }

  private void endSilentSessions() {
    Member member = catalog.member();
    List<Long> open =
        member != null && member.leading()
            ? Staging.sessionsIn(directory.catalog().attachments())
            : List.of();
    lapses.keySet().retainAll(open);
    for (long session : open) {
      if (lapses.computeIfAbsent(session, _ -> Deadline.inMillis(silenceMillis)).passed()) {
        end(session);
      }
    }
  }

  /** A catalog whose ids have passed a session's number knows whether it is open. */
  private void releaseEndedHolds(Replica replica) {
    Catalog known = directory.catalog();
    Predicate<Long> ended =
        session ->
            session < known.nextId() && !known.attachments().containsKey(Staging.nameOf(session));
    for (Holding holding : replica.state().holdings().values()) {
      long datastore = holding.definition().id();
      if (!releases(holding, ended).isEmpty()) {
        replica.submit(draft -> {
          releases(draft.state().holding(datastore), ended).forEach(draft::emit);
          return true;
        });
      }
    }
  }

  private static List<Effect.SetNote> releases(Holding holding, Predicate<Long> ended) {
    long datastore = holding.definition().id();
    return holding.parts().stream()
        .filter(part -> part.status() == Part.Status.OWNED && !part.notes().isEmpty())
        .flatMap(part ->
            Staging.sessionsIn(part.notes()).stream()
                .filter(ended)
                .map(session ->
                    new Effect.SetNote(datastore, part.id(), Staging.nameOf(session), null)))
        .toList();
  }
}
