package dev.cellar.leaderless;

import dev.cellar.cell.Cell;
import dev.cellar.leaderless.Layout.Home;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Deletes the copies of partitions that have left this node, once their replicas have taken all
 * that they hold. A node that was cut off may have the only copy of a write.
 */
record Strays(Layouts layouts, Peers peers, Stores stores) {
  private static final int ROWS_A_COMMIT = 2000;

  void handOn(Layout layout, Member self) {
    Store store = stores.of(layout);
    List<Home> homes =
        layout.homes().stream()
            .filter(home -> !home.includes(self.id()) && !store.copy(home.partition()).isEmpty())
            .toList();
    if (homes.isEmpty() || layout.ring().next() != null) {
      return;
    }
    Map<Member, Set<Integer>> taken = new HashMap<>();
    for (Member replica : Poll.replicasOf(homes)) {
      List<Integer> partitions =
          homes.stream().filter(home -> home.includes(replica.id())).map(Home::partition).toList();
      if (!peers.suspected(replica)) {
        taken.put(
            replica,
            peers.call(
                replica,
                new Calls.RingPull(peers.header(layout), self, partitions),
                Purger.PULL_MILLIS));
      }
    }
    for (Home home : homes) {
      if (home.current().stream()
          .allMatch(it -> taken.getOrDefault(it, Set.of()).contains(home.partition()))) {
        delete(layout, store, home.partition());
      }
    }
  }

  private void delete(Layout layout, Store store, int partition) {
    while (!store.copy(partition).isEmpty()) {
      store.change(transaction -> {
        layouts.require(layout.id(), layout.version());
        List<Cell> cells =
            store
                .tables()
                .reader(transaction.sql())
                .filed(partition, -1, Long.MAX_VALUE, ROWS_A_COMMIT);
        transaction.remove(cells);
        transaction.update(
            partition,
            copy -> (cells.isEmpty() ? copy.with(Copy.Contents.NONE) : copy).distrusted());
      });
    }
  }
}
