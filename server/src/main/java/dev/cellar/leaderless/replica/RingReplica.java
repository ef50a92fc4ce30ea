package dev.cellar.leaderless.replica;

import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.error.ProblemException;
import dev.cellar.leaderless.PeerCalls;
import dev.cellar.leaderless.ReplicaMessages;
import dev.cellar.leaderless.ReplicatedVersion;
import dev.cellar.leaderless.coordinator.Hints;
import dev.cellar.leaderless.repair.FloorAdvancer;
import dev.cellar.leaderless.repair.MerkleSync;
import dev.cellar.leaderless.repair.ReplicaMaintenance;
import dev.cellar.leaderless.ring.HybridClock;
import dev.cellar.leaderless.ring.RingLayout;
import dev.cellar.leaderless.ring.RingLayouts;
import dev.cellar.model.CellVersion;
import dev.cellar.rpc.Message;
import dev.cellar.shard.cells.Scan;
import dev.cellar.sql.CellReader;
import dev.cellar.sql.Database;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Serves what other nodes ask of this node's copies. */
public record RingReplica(
    RingLayouts layouts,
    PeerCalls peers,
    LocalStores stores,
    ClusterDirectory directory,
    HybridClock clock) {
  /** A branch with more fingerprints than this is compared by its children's digests. */
  private static final int MOST_LISTED = 128;

  public void serve(
      GroupCommitter committer, MerkleSync puller, FloorAdvancer purger, Hints hints) {
    PendingAttempts claims = new PendingAttempts();
    on(
        ReplicaMessages.RingHeads.class,
        ReplicaMessages.RingHeads::header,
        (ask, layout) -> reads(layout).heads(ask, claims, clock.ownMicros()));
    on(
        ReplicaMessages.RingHistory.class,
        ReplicaMessages.RingHistory::header,
        (ask, layout) -> reads(layout).history(ask));
    on(
        ReplicaMessages.RingScan.class,
        ReplicaMessages.RingScan::header,
        (ask, layout) -> reads(layout).scan(ask));
    on(
        ReplicaMessages.RingVersions.class,
        ReplicaMessages.RingVersions::header,
        (ask, layout) -> reads(layout).versions(ask));
    on(
        ReplicaMessages.RingStore.class,
        ReplicaMessages.RingStore::header,
        (ask, layout) -> store(ask.entries(), layout, committer, claims));
    on(
        ReplicaMessages.RingFence.class,
        ReplicaMessages.RingFence::header,
        (ask, layout) -> {
          ask.fences().forEach(fence -> claims.fence(layout.id(), fence));
          return true;
        });
    on(
        ReplicaMessages.RingRow.class,
        ReplicaMessages.RingRow::header,
        (ask, layout) -> reads(layout).row(ask));
    on(
        ReplicaMessages.RingErase.class,
        ReplicaMessages.RingErase::header,
        (ask, layout) -> erase(ask.marker(), layout, committer, hints));
    on(ReplicaMessages.RingFetch.class, ReplicaMessages.RingFetch::header, this::fetch);
    on(ReplicaMessages.RingBranches.class, ReplicaMessages.RingBranches::header, this::branches);
    on(ReplicaMessages.RingSurvey.class, ReplicaMessages.RingSurvey::header, this::survey);
    on(
        ReplicaMessages.RingPull.class,
        ReplicaMessages.RingPull::header,
        (ask, layout) -> Set.copyOf(puller.pull(layout, ask.source(), ask.partitions()).keySet()));
    on(ReplicaMessages.RingSeal.class, ReplicaMessages.RingSeal::header, purger::seal);
  }

  /** Catches up with a sender that knows a newer ring, or a datastore that is new. */
  public void catchUp(ReplicaMessages.Header header) {
    if (header.epoch() > directory.catalog().epoch()
        && layouts.find(header.datastore()).filter(it -> it.version() == header.ring()).isEmpty()) {
      peers.learnCatalog(header.address());
    }
  }

  /** An answer is given only if the sender's ring was this node's from start to end. */
  private <R, M extends Message<R>> void on(
      Class<M> type,
      Function<M, ReplicaMessages.Header> headerOf,
      BiFunction<M, RingLayout, R> handler) {
    peers.serve(
        type,
        message -> {
          ReplicaMessages.Header header = headerOf.apply(message);
          catchUp(header);
          R reply = handler.apply(message, layouts.require(header.datastore(), header.ring()));
          layouts.require(header.datastore(), header.ring());
          return reply;
        });
  }

  private ReplicaReads reads(RingLayout layout) {
    return new ReplicaReads(peers.self(), layout, stores.of(layout));
  }

  private ReplicaMessages.Stored store(
      List<ReplicatedVersion> entries,
      RingLayout layout,
      GroupCommitter committer,
      PendingAttempts claims) {
    List<CopyState> before = stores.of(layout).copies();
    Set<Long> dropped = committer.commit(layout, entries);
    List<RingLayout.Home> homes =
        entries.stream().map(entry -> layout.home(entry.cell().partition())).toList();
    return new ReplicaMessages.Stored(
        reads(layout).whole(homes, before), dropped, claims.above(entries));
  }

  /**
   * {@link ReplicaMaintenance} then clears the database's files, which can take longer than a call
   * may.
   */
  private boolean erase(
      CellVersion marker, RingLayout layout, GroupCommitter committer, Hints hints) {
    hints.erase(layout.id(), List.of(marker));
    LocalStore store = stores.of(layout);
    if (layout.home(marker.partition()).includes(peers.self())
        || !store.copy(marker.partition()).isEmpty()) {
      committer.commit(layout, List.of(new ReplicatedVersion(marker, null)));
      if (store.copy(marker.partition()).uncleared() > 0) {
        ErasureSweep.ofRow(store, marker.key());
      }
    }
    return true;
  }

  private ReplicaMessages.Survey survey(ReplicaMessages.RingSurvey ask, RingLayout layout) {
    LocalStore store = stores.of(layout);
    store.raise(ask.floors());
    List<CopyState> copies = store.settledCopies();
    return new ReplicaMessages.Survey(
        ask.floors().keySet().stream()
            .collect(Collectors.toMap(it -> it, it -> copies.get(it).summary())));
  }

  private ReplicaMessages.Fetched fetch(ReplicaMessages.RingFetch ask, RingLayout layout) {
    LocalStore store = stores.of(layout);
    return resting(
        store,
        ask.partition(),
        ask.floor(),
        sql -> {
          CellReader reader = store.tables().reader(sql);
          List<CellVersion> found = reader.at(ask.partition(), ask.fingerprints());
          List<CellVersion> loaded = reader.loadUpTo(found, Scan.PAGE_BYTES);
          return new ReplicaMessages.Fetched(
              store.tables().withReceipts(sql, loaded), loaded.size() < found.size());
        });
  }

  private List<ReplicaMessages.Fan> branches(ReplicaMessages.RingBranches ask, RingLayout layout) {
    LocalStore store = stores.of(layout);
    CopyState.Contents contents = store.copy(ask.partition()).contents();
    return resting(
        store,
        ask.partition(),
        ask.floor(),
        sql -> {
          List<ReplicaMessages.Fan> fans = new ArrayList<>();
          for (MerkleBranch branch : ask.branches()) {
            if (branch.depth() == 0 && contents.versions() > MOST_LISTED) {
              fans.add(new ReplicaMessages.Fan(false, contents.digests()));
              continue;
            }
            long[] digests = new long[MerkleBranch.FAN];
            List<Long> listed = new ArrayList<>();
            store
                .tables()
                .forEachFingerprint(
                    sql,
                    ask.partition(),
                    branch,
                    fingerprint -> {
                      digests[branch.digitOf(fingerprint)] ^= fingerprint;
                      if (listed.size() <= MOST_LISTED) {
                        listed.add(fingerprint);
                      }
                    });
            boolean few = listed.size() <= MOST_LISTED;
            fans.add(
                new ReplicaMessages.Fan(
                    few,
                    MerkleBranch.pack(
                        few ? listed.stream().mapToLong(Long::longValue).toArray() : digests)));
          }
          return fans;
        });
  }

  /** A copy that is half purged could hand on a version without the tombstone that covers it. */
  private static <T> T resting(
      LocalStore store, int partition, @Nullable PurgeFloor floor, Database.Query<T> query) {
    CopyState before = store.copy(partition);
    T answer = store.read(query);
    CopyState after = store.copy(partition);
    if (floor != null
        && !(before.restsAt(floor) && after.restsAt(floor) && after.filled() >= before.filled())) {
      throw ProblemException.refused("partition " + partition + " is being purged");
    }
    return answer;
  }
}
