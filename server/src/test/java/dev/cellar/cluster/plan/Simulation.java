package dev.cellar.cluster.plan;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.Shard;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Predicate;

/** Drives the real planner through seeded failures, lost racks and growth. */
final class Simulation {
  private static final int ZONES = 3;

  final Fleet fleet = Fleet.founded("r0", "z0");
  private final ClusterModel model = fleet.model;
  private final Random random;
  private final int racks;

  Simulation(long seed, int racks) {
    random = new Random(seed);
    this.racks = racks;
  }

  Fleet thousandNodes() {
    join(900);
    fleet.settle().create("d", 8_192, i -> (200L + random.nextInt(200)) << 20);
    expectRest();

    Map<String, Long> before = fleet.bytes();
    model.movedBytes = 0;
    join(99);
    expectRest();
    assertThat((double) model.movedBytes).isLessThan(1.2 * fleet.leastToMove(before));

    churn(30);
    heal();
    expectRest();

    stop(node -> node.rack().equals("r4"));
    fleet.settle();
    assertThat(fleet.warnings()).contains("under-replicated").doesNotContain("lost-majority");
    join(model.down.size());
    expectRest();
    return fleet;
  }

  void join(int nodes) {
    for (int i = 0; i < nodes; i++) {
      int rack = random.nextInt(racks);
      model.addNode("r" + rack, "z" + rack % ZONES);
    }
  }

  /** Things go wrong while the planner's earlier steps are still being carried out. */
  void churn(int rounds) {
    for (int round = 0; round < rounds; round++) {
      List<Node> nodes = List.copyOf(model.catalog.nodes().values());
      Node node = nodes.get(random.nextInt(nodes.size()));
      switch (random.nextInt(10)) {
        case 0, 1 -> stop(node::equals);
        case 2 -> stop(it -> it.rack().equals(node.rack()));
        case 3, 4 -> model.down.keySet().removeIf(id -> random.nextBoolean());
        case 5 -> join(1 + random.nextInt(3));
        case 6 -> {
          fleet.change(node.id(), it -> it.withStanding(Node.Standing.DRAINING));
          join(1);
        }
        case 7 ->
            fleet.change(node.id(), it -> it.withMaintenanceUntil(model.now + 200 * Fleet.SECOND));
        case 8 -> model.listeningSince = model.now;
        default -> {}
      }
      long seconds = List.of(1, 5, 200).get(random.nextInt(3));
      fleet.round(seconds * Fleet.SECOND, random::nextBoolean);
    }
  }

  void heal() {
    model.down.clear();
  }

  /** The cluster must come to rest, whole and even, and then stay as it is. */
  void expectRest() {
    fleet.settle();
    Catalog catalog = fleet.catalog();
    assertThat(StatusReport.shardsAreHealthy(model.view())).as(() -> "" + fleet.explain()).isTrue();
    assertThat(catalog.moves()).isEmpty();
    assertThat(catalog.voters().next()).isNull();
    assertThat(catalog.voters().current()).hasSize(3).noneMatch(model.down::containsKey);
    for (Shard shard : catalog.shards().values()) {
      assertThat(shard.voters().next()).isNull();
      assertThat(shard.voters().current()).hasSize(catalog.settings().replication());
    }
    assertThat(catalog.nodes().values()).allMatch(it -> it.standing() == Node.Standing.ACTIVE);
    assertThat(fleet.unevenness()).isLessThan(0.1);
    assertThat(fleet.round(1_000 * Fleet.SECOND, () -> true) && model.down.isEmpty()).isFalse();
  }

  private void stop(Predicate<Node> which) {
    model.catalog.nodes().values().stream()
        .filter(which)
        .forEach(node -> model.down.putIfAbsent(node.id(), model.now));
  }
}
