package dev.cellar.leaderless.replica;

import dev.cellar.leaderless.PeerCalls;
import dev.cellar.leaderless.ReplicaMessages;
import dev.cellar.leaderless.ReplicatedVersion;
import dev.cellar.leaderless.coordinator.Hints;
import dev.cellar.leaderless.coordinator.QuorumWrites;
import dev.cellar.leaderless.ring.RingLayout;
import dev.cellar.leaderless.ring.RingLayouts;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.rpc.Message;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;

/** Serves what other nodes ask of this node's copies. */
public record RingReplica(
    RingLayouts layouts, PeerCalls peers, LocalStores stores, GroupCommitter committer) {

  public void serve(QuorumWrites writes, MerkleSync sync, FloorAdvancer floors) {
    PendingAttempts claims = new PendingAttempts();
    on(
        ReplicaMessages.RingHeads.class,
        (ask, layout) -> reads(layout).heads(ask, claims, writes.clock().ownMicros()));
    on(ReplicaMessages.RingHistory.class, (ask, layout) -> reads(layout).history(ask));
    on(ReplicaMessages.RingScan.class, (ask, layout) -> reads(layout).scan(ask));
    on(ReplicaMessages.RingVersions.class, (ask, layout) -> reads(layout).versions(ask));
    on(ReplicaMessages.RingStore.class, (ask, layout) -> store(ask.entries(), layout, claims));
    on(
        ReplicaMessages.RingFence.class,
        (ask, layout) -> {
          ask.fences().forEach(fence -> claims.fence(layout.id(), fence));
          return true;
        });
    on(ReplicaMessages.RingRow.class, (ask, layout) -> reads(layout).row(ask));
    on(
        ReplicaMessages.RingErase.class,
        (ask, layout) -> erase(ask.marker(), layout, writes.hints()));
    on(ReplicaMessages.RingFetch.class, sync::entries);
    on(ReplicaMessages.RingBranches.class, sync::branches);
    on(ReplicaMessages.RingSurvey.class, sync::survey);
    on(
        ReplicaMessages.RingPull.class,
        (ask, layout) -> Set.copyOf(sync.pull(layout, ask.source(), ask.partitions()).keySet()));
    on(ReplicaMessages.RingSeal.class, floors::seal);
    peers.serve(
        ReplicaMessages.RingForward.class,
        ask -> {
          catchUp(ask.header());
          return writes.write(ask.header().datastore(), ask.ops(), ask.w(), ask.admitted());
        });
  }

  /** Catches up with a sender that knows a newer ring, or a datastore that is new. */
  private void catchUp(ReplicaMessages.Header header) {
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
      List<ReplicatedVersion> entries, RingLayout layout, PendingAttempts claims) {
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
  private boolean erase(CellVersion marker, RingLayout layout, Hints hints) {
    hints.erase(layout.id(), List.of(marker));
    LocalStore store = stores.of(layout);
    if (layout.home(marker.partition()).includes(peers.self())
        || !store.copy(marker.partition()).isEmpty()) {
      committer.commit(layout, List.of(new ReplicatedVersion(marker, null)));
      if (store.copy(marker.partition()).uncleared() > 0) {
        store.clear(KeyRange.row(marker.key().token(), marker.key().row()));
      }
    }
    return true;
  }
}
