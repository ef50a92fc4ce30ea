package dev.cellar.leaderless.coordinator;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.leaderless.PeerCalls;
import dev.cellar.leaderless.ReplicaMessages;
import dev.cellar.leaderless.ReplicaMessages.RowState;
import dev.cellar.leaderless.ReplicatedVersion;
import dev.cellar.leaderless.ring.HybridClock;
import dev.cellar.leaderless.ring.RingLayout;
import dev.cellar.leaderless.ring.RingLayout.Home;
import dev.cellar.leaderless.ring.RingMember;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Lifetime;
import dev.cellar.model.RequestId;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * Coordinates an erasure. It finds the row's highest stamp, writes a marker above that, and has
 * every node that answers clear the row. A replica that does not gets the marker like any write.
 */
record QuorumErasure(QuorumWrites writes) {
  /** Returns how many versions the fullest replica had. */
  long erase(long datastore, CellKey key, RequestId id, int w) {
    List<RowState> found = writes.layouts().onLatest(datastore, layout -> survey(layout, key, w));
    long above = found.stream().mapToLong(RowState::highest).max().orElseThrow();
    HybridClock clock = writes.clock();
    // Markers with one stamp are the same, so it needs no node's digits.
    long fresh = clock.stamp(key, clock.time(), above, HybridClock.NODES - 1);
    // A delayed attempt repeats the first one's marker, and so spares what was written since.
    long stamp = writes.earlierStamp(datastore, key, id, w).orElse(fresh);
    CellVersion marker =
        ReplicatedVersion.version(
            key,
            writes.layouts().get(datastore).homeOf(key).partition(),
            stamp,
            Lifetime.ENDLESS,
            null);

    ReplicatedVersion.Receipt receipt =
        new ReplicatedVersion.Receipt(
            id.digest(datastore, key),
            0,
            stamp,
            ReplicatedVersion.fingerprintOf(marker),
            0,
            stamp + id.lifetime().micros());
    try {
      writes.storeOrThrow(datastore, List.of(new ReplicatedVersion(marker, receipt)), w);
      writes.layouts().onLatest(datastore, layout -> clear(layout, marker, w));
    } catch (ProblemException e) {
      throw new ProblemException(
          ErrorCode.OUTCOME_UNKNOWN,
          "the row may be partly erased, so erase it again: " + e.getMessage());
    }
    // A replica that has missed an earlier erasure would count what that one took.
    return found.stream()
        .max(
            Comparator.comparingLong(RowState::erasedThrough).thenComparingLong(RowState::versions))
        .orElseThrow()
        .versions();
  }

  private List<RowState> survey(RingLayout layout, CellKey key, int w) {
    PeerCalls peers = writes.peers();
    Home home = layout.homeOf(key);
    QuorumCall<RowState> poll =
        QuorumCall.asking(peers, _ -> new ReplicaMessages.RingRow(peers.header(layout), key));
    Map<RingMember, RowState> answers = poll.gatherAll(home.all());
    writes.require(layout, poll, Votes.of(home, answers), w, "answered");
    return List.copyOf(answers.values());
  }

  /** Every node is told, as any may have a hint, or a copy that it has yet to hand on. */
  private boolean clear(RingLayout layout, CellVersion marker, int w) {
    PeerCalls peers = writes.peers();
    Home home = layout.home(marker.partition());
    QuorumCall<Boolean> poll =
        QuorumCall.asking(peers, _ -> new ReplicaMessages.RingErase(peers.header(layout), marker));
    Predicate<RingMember> done = poll.gatherAll(layout.ring().members())::containsKey;
    writes.layouts().require(layout.id(), layout.version());
    writes.require(layout, poll, new Votes(home, done, done), w, "cleared it");
    return true;
  }
}
