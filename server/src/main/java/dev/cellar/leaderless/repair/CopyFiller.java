package dev.cellar.leaderless.repair;

import dev.cellar.error.ProblemException;
import dev.cellar.leaderless.PeerCalls;
import dev.cellar.leaderless.replica.CopyState;
import dev.cellar.leaderless.replica.LocalStore;
import dev.cellar.leaderless.replica.LocalStores;
import dev.cellar.leaderless.ring.RingLayout;
import dev.cellar.leaderless.ring.RingLayout.Home;
import dev.cellar.leaderless.ring.RingLayouts;
import dev.cellar.leaderless.ring.RingMember;
import dev.cellar.leaderless.ring.RingState;
import dev.cellar.model.Quorum;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/**
 * Fills the copies that this node is given or has lost, from every current replica that is not
 * dead. A write may ask for any W, so no fewer would be sure to have all that was acknowledged.
 */
public record CopyFiller(
    RingLayouts layouts, PeerCalls peers, LocalStores stores, MerkleSync sync) {
  /** The partitions of which this node is a replica, on either ring, without a complete copy. */
  public List<Home> unfilled(RingLayout layout) {
    List<CopyState> copies = stores.of(layout).copies();
    return layout.homes().stream()
        .filter(home -> home.includes(peers.self()))
        .filter(home ->
            copies.get(home.partition()).filled()
                < (home.isCurrent(peers.self()) ? 1 : layout.version()))
        .toList();
  }

  /** Fills what it can. Returns what the rest waits for, if any is left. */
  Optional<String> fill(RingLayout layout) {
    List<Home> homes = unfilled(layout);
    LocalStore store = stores.of(layout);
    if (homes.isEmpty() || store.justLost()) {
      return homes.stream().findAny().map(_ -> "its database was emptied or rewound");
    }
    int losses = store.losses();
    List<CopyState> before = store.copies();
    Map<RingMember, Map<Integer, CopyState>> pulled = new HashMap<>();
    String waiting = "a replica is purging";
    for (RingMember source : layout.ring().current()) {
      List<Integer> partitions =
          homes.stream().filter(home -> home.isCurrent(source.id())).map(Home::partition).toList();
      if (!partitions.isEmpty() && isSource(layout, source)) {
        try {
          pulled.put(source, sync.pull(layout, source, partitions));
        } catch (ProblemException e) {
          waiting = "it needs " + source.id() + ": " + e.getMessage();
        }
      }
    }
    Map<Integer, Long> agreed = new HashMap<>();
    for (Home home : homes) {
      List<RingMember> sources =
          home.current().stream().filter(it -> isSource(layout, it)).toList();
      List<CopyState> had =
          sources.stream()
              .map(it -> pulled.getOrDefault(it, Map.of()).get(home.partition()))
              .filter(Objects::nonNull)
              .toList();
      List<CopyState> whole = had.stream().filter(copy -> copy.filled() > 0).toList();
      List<String> awaited = awaited(layout, home, whole.size());
      if (!awaited.isEmpty()) {
        waiting =
            "only dead nodes may have some writes (%s); start them, or drain them to give those writes up"
                .formatted(String.join(", ", awaited));
      } else if (had.size() == sources.size()) {
        agreed.put(
            home.partition(),
            whole.stream().mapToLong(copy -> copy.purging().agreed()).max().orElse(0));
      }
    }
    if (!agreed.isEmpty()) {
      store.change(transaction -> {
        layouts.require(layout.id(), layout.version());
        // What was pulled is gone again if the database was lost, or the floor rose, meanwhile.
        agreed
            .keySet()
            .removeIf(partition ->
                store.losses() != losses
                    || !transaction.copy(partition).restsAt(before.get(partition).floor()));
        agreed.forEach((partition, mark) ->
            transaction.update(
                partition,
                copy ->
                    copy.filledUnder(layout.version()).with(copy.purging().reaching(mark, mark))));
      });
    }
    return agreed.size() == homes.size() ? Optional.empty() : Optional.of(waiting);
  }

  /**
   * The dead replicas that a partition must wait for: they may hold every copy of a write, or be
   * enough to answer a read that has not heard of the change.
   */
  static List<String> awaited(RingLayout layout, Home home, int wholeSources) {
    Quorum quorum = layout.quorum();
    int lost = home.current().size() - wholeSources;
    boolean enough =
        wholeSources > 0 && (!quorum.overlapping() || lost < Math.min(quorum.r(), quorum.w()));
    RingState ring = layout.ring();
    return home.current().stream()
        .map(RingMember::id)
        .filter(id -> !enough && ring.gone().contains(id) && !ring.writtenOff().contains(id))
        .toList();
  }

  private boolean isSource(RingLayout layout, RingMember member) {
    return !peers.isSelf(member) && !layout.ring().gone().contains(member.id());
  }
}
