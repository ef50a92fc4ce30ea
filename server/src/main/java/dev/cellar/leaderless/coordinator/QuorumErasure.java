package dev.cellar.leaderless.coordinator;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.leaderless.PeerCalls;
import dev.cellar.leaderless.ReplicaMessages;
import dev.cellar.leaderless.ReplicatedVersion;
import dev.cellar.leaderless.ring.HybridClock;
import dev.cellar.leaderless.ring.RingLayout;
import dev.cellar.leaderless.ring.RingLayout.Home;
import dev.cellar.leaderless.ring.RingMember;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Lifetime;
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
  long erase(long datastore, CellKey key, int w) {
    List<ReplicaMessages.RowState> found =
        writes.layouts().onLatest(datastore, layout -> survey(layout, key, w));
    long above = found.stream().mapToLong(ReplicaMessages.RowState::highest).max().orElseThrow();
    HybridClock clock = writes.clock();
    CellVersion marker =
        ReplicatedVersion.version(
            key,
            writes.layouts().get(datastore).homeOf(key).partition(),
            // Markers with one stamp are the same, so it needs no node's digits.
            clock.stamp(key, clock.time(), above, HybridClock.NODES - 1),
            Lifetime.ENDLESS,
            null);

    try {
      writes.storeOrThrow(datastore, List.of(new ReplicatedVersion(marker, null)), w);
      writes.layouts().onLatest(datastore, layout -> clear(layout, marker, w));
    } catch (ProblemException e) {
      throw new ProblemException(
          ErrorCode.OUTCOME_UNKNOWN,
          "the row may be partly erased, so erase it again: " + e.getMessage());
    }
    // A replica that has missed an earlier erasure would count what that one took.
    return found.stream()
        .max(
            Comparator.comparingLong(ReplicaMessages.RowState::erasedThrough)
                .thenComparingLong(ReplicaMessages.RowState::versions))
        .orElseThrow()
        .versions();
  }

  private List<ReplicaMessages.RowState> survey(RingLayout layout, CellKey key, int w) {
    PeerCalls peers = writes.peers();
    Home home = layout.homeOf(key);
    QuorumCall<ReplicaMessages.RowState> poll =
        QuorumCall.asking(peers, _ -> new ReplicaMessages.RingRow(peers.header(layout), key));
    Map<RingMember, ReplicaMessages.RowState> answers = poll.gatherAll(home.all());
    Predicate<RingMember> whole = ReadAnswers.whole(answers, home.partition());
    if (!QuorumCall.reached(home, w, whole, answers::containsKey)) {
      writes.layouts().require(layout.id(), layout.version());
      throw poll.shortfall(home, "w", w, "answered", whole, answers::containsKey).exception();
    }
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
    if (!QuorumCall.reached(home, w, done, done)) {
      throw poll.shortfall(home, "w", w, "cleared it", done, done).exception();
    }
    return true;
  }
}
