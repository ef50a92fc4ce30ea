package dev.cellar.leaderless;

import static java.util.Objects.requireNonNull;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.Warning;
import dev.cellar.leaderless.coordinator.Hints;
import dev.cellar.leaderless.coordinator.LeaderlessCells;
import dev.cellar.leaderless.coordinator.QuorumCall;
import dev.cellar.leaderless.coordinator.QuorumWrites;
import dev.cellar.leaderless.replica.FloorAdvancer;
import dev.cellar.leaderless.replica.GroupCommitter;
import dev.cellar.leaderless.replica.LocalStores;
import dev.cellar.leaderless.replica.MerkleSync;
import dev.cellar.leaderless.replica.PurgeFloor;
import dev.cellar.leaderless.replica.ReplicaMaintenance;
import dev.cellar.leaderless.replica.RingReplica;
import dev.cellar.leaderless.ring.HybridClock;
import dev.cellar.leaderless.ring.RingLayout;
import dev.cellar.leaderless.ring.RingLayouts;
import dev.cellar.leaderless.ring.RingMember;
import dev.cellar.leaderless.ring.RingView;
import dev.cellar.rpc.Rpc;
import dev.cellar.sql.Database;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One node's part in the ring, wired together. A gateway has no database, and only coordinates. */
public final class LeaderlessNode implements AutoCloseable {
  private static final long HINT_BYTES = 32 << 20;

  /**
   * Where a replica keeps its data, and for how long it keeps tombstones.
   *
   * @param file must be lost with the node's identity, and not with its database
   * @param purgeGrace also how long a node that has left the ring can still bring writes
   */
  public record Disk(Database database, Path file, Duration purgeGrace) {
    public static final Duration PURGE_GRACE = Duration.ofDays(1);

    public Disk(Database database, Path file) {
      this(database, file, PURGE_GRACE);
    }
  }

  private record Storage(GroupCommitter committer, ReplicaMaintenance maintenance) {}

  private final RingLayouts layouts;
  private final PeerCalls peers;
  private final Gossip gossip;
  private final LeaderlessCells cells;
  private final @Nullable Storage storage;

  public LeaderlessNode(
      String self, Rpc rpc, ClusterDirectory directory, NodeClock nodeClock, @Nullable Disk disk) {
    HybridClock clock = new HybridClock(nodeClock::micros, nodeClock::agreedMicros);
    layouts = new RingLayouts(directory);
    peers = new PeerCalls(self, rpc, directory);
    Hints hints = new Hints(disk == null ? 0 : HINT_BYTES);
    QuorumWrites writes = new QuorumWrites(layouts, peers, clock, hints);
    cells = new LeaderlessCells(writes, disk == null, 0, 0);
    if (disk == null) {
      gossip = new Gossip(writes, null);
      storage = null;
      return;
    }
    LocalStores stores = new LocalStores(disk.database, disk.file, clock::now);

    MerkleSync sync = new MerkleSync(layouts, peers, stores);

    FloorAdvancer floors =
        new FloorAdvancer(layouts, peers, stores, sync, clock, 1000 * disk.purgeGrace.toMillis());
    GroupCommitter committer = new GroupCommitter(layouts, stores);
    new RingReplica(layouts, peers, stores, committer).serve(writes, sync, floors);
    gossip = new Gossip(writes, new Gossip.LocalData(stores, sync));
    storage = new Storage(committer, new ReplicaMaintenance(floors, hints, nodeClock));
  }

  public void start() {
    gossip.start();
    if (storage != null) {
      storage.committer.start();
      storage.maintenance.start();
    }
  }

  /** Reads and writes with each datastore's own R and W. */
  public LeaderlessCells cells() {
    return cells;
  }

  /** The size of this node's own copies, of all leaderless datastores. */
  public long heldBytes() {
    return storage == null ? 0 : storage.maintenance.bytes();
  }

  public Optional<Warning> warning() {
    return storage == null ? Optional.empty() : storage.maintenance.warning();
  }

  /** Tells the live nodes of a change to a leaderless datastore, ahead of their next heartbeat. */
  public void announce(Catalog catalog) {
    gossip.spread(catalog.nodes().values().stream().map(RingMember::of).toList());
  }

  public RingView view(DatastoreDescriptor datastore) {
    RingLayout layout = layouts.get(datastore.id());
    return RingView.of(layout, peers, storage == null ? null : storage.maintenance.view(layout));
  }

  /** The size of one copy of each partition, or null if a replica that was asked is silent. */
  public @Nullable Long bytes(DatastoreDescriptor datastore) {
    RingLayout layout = layouts.find(datastore.id()).orElse(null);
    if (layout == null) {
      return 0L;
    }
    Map<RingMember, Map<Integer, PurgeFloor>> shares = new HashMap<>();
    for (RingLayout.Home home : layout.homes()) {
      RingMember replica = peers.byPreference(home.current()).getFirst();
      shares.computeIfAbsent(replica, _ -> new HashMap<>()).put(home.partition(), PurgeFloor.NONE);
    }
    ReplicaMessages.Header header = peers.header(layout);
    QuorumCall<ReplicaMessages.Survey> poll =
        QuorumCall.asking(
            peers, it -> new ReplicaMessages.RingSurvey(header, requireNonNull(shares.get(it))));
    Map<RingMember, ReplicaMessages.Survey> surveys = poll.gatherAll(shares.keySet());
    if (surveys.size() < shares.size()) {
      return null;
    }
    return surveys.values().stream()
        .flatMap(survey -> survey.copies().values().stream())
        .mapToLong(copy -> copy.contents().bytes())
        .sum();
  }

  @Override
  public void close() {
    gossip.close();
    if (storage != null) {
      storage.committer.close();
      storage.maintenance.close();
    }
  }
}
