package dev.cellar.leaderless.replica;

import dev.cellar.error.ProblemException;
import dev.cellar.leaderless.PeerCalls;
import dev.cellar.leaderless.ReplicaMessages;
import dev.cellar.leaderless.coordinator.QuorumCall;
import dev.cellar.leaderless.ring.RingLayout;
import dev.cellar.leaderless.ring.RingLayout.Home;
import dev.cellar.leaderless.ring.RingLayouts;
import dev.cellar.leaderless.ring.RingMember;
import dev.cellar.leaderless.ring.RingState;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Quorum;
import dev.cellar.sql.CellReader;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Fills the copies that this node is given or has lost, and hands on those that have left it. */
record CopyMover(RingLayouts layouts, PeerCalls peers, LocalStores stores, MerkleSync sync) {
  private static final int ROWS_A_COMMIT = 2000;

  /** The partitions of which this node is a replica, on either ring, without a complete copy. */
  List<Home> unfilled(RingLayout layout) {
    List<CopyState> copies = stores.of(layout).copies();
    return layout.homes().stream()
        .filter(home -> home.includes(peers.self()))
        .filter(home ->
            copies.get(home.partition()).filled()
                < (home.isCurrent(peers.self()) ? 1 : layout.version()))
        .toList();
  }

  /**
   * Fills what it can, from every current replica that is not dead. A write may ask for any W, so
   * no fewer would be sure to have all that was acknowledged. Returns what the rest waits for, if
   * any is left.
   */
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
        Predicate<Integer> lost =
            it -> store.losses() != losses || !transaction.copy(it).restsAt(before.get(it).floor());
        agreed.keySet().removeIf(lost);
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

  /**
   * Deletes the copies of partitions that have left this node, once their replicas have taken all
   * that they hold. A node that was cut off may have the only copy of a write.
   */
  void handOn(RingLayout layout) {
    RingMember self = new RingMember(peers.self(), peers.address(), "");
    LocalStore store = stores.of(layout);
    List<Home> homes =
        layout.homes().stream()
            .filter(home -> !home.includes(self.id()) && !store.copy(home.partition()).isEmpty())
            .toList();
    if (homes.isEmpty() || layout.ring().next() != null) {
      return;
    }
    Map<RingMember, Set<Integer>> taken = new HashMap<>();
    for (RingMember replica : QuorumCall.replicasOf(homes)) {
      List<Integer> partitions =
          homes.stream().filter(home -> home.includes(replica.id())).map(Home::partition).toList();
      if (!peers.suspected(replica)) {
        var pull = new ReplicaMessages.RingPull(peers.header(layout), self, partitions);
        taken.put(replica, peers.call(replica, pull, FloorAdvancer.PULL_MILLIS));
      }
    }
    Deque<Integer> handedOn =
        homes.stream()
            .filter(home ->
                home.current().stream()
                    .allMatch(it -> taken.getOrDefault(it, Set.of()).contains(home.partition())))
            .map(Home::partition)
            .collect(Collectors.toCollection(ArrayDeque::new));
    while (!handedOn.isEmpty()) {
      store.change(transaction -> {
        layouts.require(layout.id(), layout.version());
        deleteSome(transaction, store.tables().reader(transaction.sql()), handedOn);
      });
    }
  }

  private static void deleteSome(
      StoreTransaction transaction, CellReader reader, Deque<Integer> handedOn)
      throws SQLException {
    for (int room = ROWS_A_COMMIT; room > 0 && !handedOn.isEmpty(); ) {
      List<CellVersion> cells = reader.filed(handedOn.element(), -1, Long.MAX_VALUE, room);
      transaction.remove(cells);
      transaction.update(handedOn.element(), CopyState::distrusted);
      room -= cells.size();
      if (room > 0) {
        handedOn.remove();
      }
    }
  }
}
