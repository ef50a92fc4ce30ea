package dev.cellar.leaderless.replica;

import dev.cellar.error.ProblemException;
import dev.cellar.leaderless.PeerCalls;
import dev.cellar.leaderless.ReplicaMessages;
import dev.cellar.leaderless.ReplicaMessages.BranchSummary;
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
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Serves what other nodes ask of this node's copies. */
public record RingReplica(
    RingLayouts layouts, PeerCalls peers, LocalStores stores, HybridClock clock) {

  /** A branch with more fingerprints than this is compared by its children's digests. */
  private static final int MOST_LISTED = 128;

  public void serve(GroupCommitter committer, MerkleSync sync, FloorAdvancer floors, Hints hints) {
    PendingAttempts claims = new PendingAttempts();
    on(
        ReplicaMessages.RingHeads.class,
        (ask, layout) -> reads(layout).heads(ask, claims, clock.ownMicros()));
    on(ReplicaMessages.RingHistory.class, (ask, layout) -> reads(layout).history(ask));
    on(ReplicaMessages.RingScan.class, (ask, layout) -> reads(layout).scan(ask));
    on(ReplicaMessages.RingVersions.class, (ask, layout) -> reads(layout).versions(ask));
    on(
        ReplicaMessages.RingStore.class,
        (ask, layout) -> store(ask.entries(), layout, committer, claims));
    on(
        ReplicaMessages.RingFence.class,
        (ask, layout) -> {
          ask.fences().forEach(fence -> claims.fence(layout.id(), fence));
          return true;
        });
    on(ReplicaMessages.RingRow.class, (ask, layout) -> reads(layout).row(ask));
    on(
        ReplicaMessages.RingErase.class,
        (ask, layout) -> erase(ask.marker(), layout, committer, hints));
    on(ReplicaMessages.RingFetch.class, this::fetch);
    on(ReplicaMessages.RingBranches.class, this::branches);
    on(ReplicaMessages.RingSurvey.class, this::survey);
    on(
        ReplicaMessages.RingPull.class,
        (ask, layout) -> Set.copyOf(sync.pull(layout, ask.source(), ask.partitions()).keySet()));
    on(ReplicaMessages.RingSeal.class, floors::seal);
  }

  /** Catches up with a sender that knows a newer ring, or a datastore that is new. */
  public void catchUp(ReplicaMessages.Header header) {
    if (header.epoch() > peers.directory().catalog().epoch()
        && layouts.find(header.datastore()).filter(it -> it.version() == header.ring()).isEmpty()) {
      peers.learnCatalog(header.address());
    }
  }

  /** An answer is given only if the sender's ring was this node's from start to end. */
  private <R, M extends Message<R> & ReplicaMessages.UnderRing> void on(
      Class<M> type, BiFunction<M, RingLayout, R> handler) {

    peers.serve(
        type,
        message -> {
          ReplicaMessages.Header header = message.header();
          catchUp(header);
          R reply = handler.apply(message, layouts.require(header.datastore(), header.ring()));
          layouts.require(header.datastore(), header.ring());
          return reply;
        });
  }

  private ReplicaReads reads(RingLayout layout) {
    LocalStore store = stores.of(layout);
    return new ReplicaReads(peers.self(), layout, store, store.copies());
  }

  private ReplicaMessages.Stored store(
      List<ReplicatedVersion> entries,
      RingLayout layout,
      GroupCommitter committer,
      PendingAttempts claims) {
    ReplicaReads reads = reads(layout);
    Set<Long> dropped = committer.commit(layout, entries);
    List<RingLayout.Home> homes =
        entries.stream().map(entry -> layout.home(entry.cell().partition())).toList();
    return new ReplicaMessages.Stored(reads.whole(homes), dropped, claims.above(entries));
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

  private List<BranchSummary> branches(ReplicaMessages.RingBranches ask, RingLayout layout) {
    LocalStore store = stores.of(layout);
    CopyState.Contents contents = store.copy(ask.partition()).contents();
    return resting(
        store,
        ask.partition(),
        ask.floor(),
        sql -> {
          List<BranchSummary> summaries = new ArrayList<>();
          for (MerkleBranch branch : ask.branches()) {
            if (branch.depth() == 0 && contents.versions() > MOST_LISTED) {
              summaries.add(new BranchSummary(false, contents.digests()));
              continue;
            }
            long[] digests = new long[MerkleBranch.FAN_OUT];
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
            summaries.add(
                new BranchSummary(
                    few,
                    MerkleBranch.pack(
                        few ? listed.stream().mapToLong(Long::longValue).toArray() : digests)));
          }
          return summaries;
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
