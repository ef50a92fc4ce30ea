package dev.cellar.leaderless;

import static java.util.Objects.requireNonNull;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Datastore;
import dev.cellar.catalog.Directory;
import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.Warning;
import dev.cellar.raft.Rpc;
import dev.cellar.storage.Database;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One node's part in the ring, wired together. A gateway has no database, and only coordinates. */
public final class RingNode implements AutoCloseable {
  private static final long HINT_BYTES = 32 << 20;

  /**
   * Tombstones stay this long, which is also how long a node that left the ring can bring writes.
   */
  private static final Duration GRACE = Duration.ofDays(1);

  /** {@code file} must be lost with the node's identity, and not with its database. */
  public record Disk(Database database, Path file) {}

  private record Keeping(Committer committer, Upkeep upkeep, Filler filler, Writes writes) {}

  private final Layouts layouts;
  private final Peers peers;
  private final Gossip gossip;
  private final Reads reads;
  private final @Nullable Keeping keeping;

  public RingNode(
      String self, Rpc rpc, Directory directory, NodeClock nodeClock, @Nullable Disk disk) {
    RingClock clock = new RingClock(nodeClock::micros, nodeClock::agreedMicros);
    layouts = new Layouts(directory);
    peers = new Peers(self, rpc, directory);
    reads = new Reads(layouts, peers, clock);
    if (disk == null) {
      gossip = new Gossip(layouts, peers, directory, clock, rpc.address(), null);
      keeping = null;
      return;
    }
    Stores stores = new Stores(disk.database, disk.file, clock::now);
    Hints hints = new Hints(HINT_BYTES);
    Puller puller = new Puller(layouts, peers, stores, directory);
    Filler filler = new Filler(layouts, peers, stores, puller);
    Purger purger =
        new Purger(
            layouts,
            peers,
            stores,
            puller,
            clock,
            1000 * Long.getLong("cellar.purgeGraceMillis", GRACE.toMillis()));
    Committer committer = new Committer(layouts, stores);
    Writes writes = new Writes(layouts, peers, clock, hints);
    Replica replica = new Replica(layouts, peers, stores, directory, clock);
    replica.serve(committer, puller, purger, hints);
    peers.serve(
        Calls.RingForward.class,
        ask -> {
          replica.catchUp(ask.header());
          return writes.write(ask.header().datastore(), ask.ops(), ask.w(), ask.admitted());
        });
    gossip =
        new Gossip(
            layouts,
            peers,
            directory,
            clock,
            rpc.address(),
            new Gossip.Local(stores, puller, hints));
    keeping =
        new Keeping(
            committer,
            new Upkeep(filler, purger, hints, directory, nodeClock, rpc.address()),
            filler,
            writes);
  }

  public void start() {
    gossip.start();
    if (keeping != null) {
      keeping.committer.start();
      keeping.upkeep.start();
    }
  }

  /** Reads and writes with each datastore's own R and W. */
  public Leaderless cells() {
    Writes writes = keeping != null ? keeping.writes : null;
    return new Leaderless(reads, writes, 0, 0);
  }

  /** The size of this node's own copies, of all leaderless datastores. */
  public long heldBytes() {
    return keeping == null ? 0 : keeping.upkeep.bytes();
  }

  public Optional<Warning> warning() {
    return keeping == null ? Optional.empty() : keeping.upkeep.warning();
  }

  /** Tells the live nodes of a change to a leaderless datastore, ahead of their next heartbeat. */
  public void announce(Catalog catalog) {
    gossip.spread(catalog.nodes().values().stream().map(Member::of).toList());
  }

  public RingView view(Datastore datastore) {
    Layout layout = layouts.get(datastore.id());
    if (keeping == null) {
      return RingView.of(layout, peers, null);
    }
    List<Copy.Contents> held =
        keeping.filler.stores().of(layout).copies().stream().map(Copy::contents).toList();
    Puller.Taken taken = keeping.filler.puller().taken(layout.id());
    return RingView.of(
        layout,
        peers,
        new RingView.Local(
            held.stream().mapToLong(Copy.Contents::versions).sum(),
            held.stream().mapToLong(Copy.Contents::bytes).sum(),
            keeping.filler.unfilled(layout).size(),
            keeping.writes.hints().count(layout.id()),
            taken.versions(),
            taken.bytes()));
  }

  /** The size of one copy of each partition, as far as a replica of it answers. */
  public long bytes(Datastore datastore) {
    Layout layout = layouts.find(datastore.id()).orElse(null);
    if (layout == null) {
      return 0;
    }
    Map<Member, Map<Integer, Floor>> shares = new HashMap<>();
    layout
        .homes()
        .forEach(home ->
            shares
                .computeIfAbsent(
                    peers.byPreference(home.current()).getFirst(), _ -> new HashMap<>())
                .put(home.partition(), Floor.NONE));
    Poll<Calls.Survey> poll =
        new Poll<>(
            peers,
            member ->
                peers.call(
                    member,
                    new Calls.RingSurvey(
                        peers.header(layout), requireNonNull(shares.get(member)))));
    return poll
        .gather(shares.keySet(), shares.keySet(), known -> known.size() == shares.size())
        .values()
        .stream()
        .flatMap(survey -> survey.copies().values().stream())
        .mapToLong(copy -> copy.contents().bytes())
        .sum();
  }

  @Override
  public void close() {
    gossip.close();
    if (keeping != null) {
      keeping.committer.close();
      keeping.upkeep.close();
    }
  }
}
