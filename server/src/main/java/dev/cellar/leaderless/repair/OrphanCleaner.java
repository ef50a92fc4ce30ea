package dev.cellar.leaderless.repair;

import dev.cellar.leaderless.PeerCalls;
import dev.cellar.leaderless.ReplicaMessages;
import dev.cellar.leaderless.coordinator.QuorumCall;
import dev.cellar.leaderless.replica.CopyState;
import dev.cellar.leaderless.replica.LocalStore;
import dev.cellar.leaderless.replica.LocalStores;
import dev.cellar.leaderless.replica.StoreTransaction;
import dev.cellar.leaderless.ring.RingLayout;
import dev.cellar.leaderless.ring.RingLayout.Home;
import dev.cellar.leaderless.ring.RingLayouts;
import dev.cellar.leaderless.ring.RingMember;
import dev.cellar.model.CellVersion;
import dev.cellar.sql.CellReader;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Deletes the copies of partitions that have left this node, once their replicas have taken all
 * that they hold. A node that was cut off may have the only copy of a write.
 */
record OrphanCleaner(RingLayouts layouts, PeerCalls peers, LocalStores stores) {
  private static final int ROWS_A_COMMIT = 2000;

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
        taken.put(
            replica,
            peers.call(
                replica,
                new ReplicaMessages.RingPull(peers.header(layout), self, partitions),
                FloorAdvancer.PULL_MILLIS));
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
