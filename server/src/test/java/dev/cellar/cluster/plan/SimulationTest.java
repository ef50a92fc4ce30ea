package dev.cellar.cluster.plan;

import static org.assertj.core.api.Assertions.assertThat;

import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;

class SimulationTest {
  @Test
  void aThousandNodesComeThroughFailuresLostRacksAndGrowth() {
    Fleet fleet = new Simulation(1, 30).thousandNodes();
    assertThat(fleet.catalog().nodes()).hasSizeGreaterThanOrEqualTo(1_000);
    // Reported and not asserted, since it depends on the machine.
    System.out.printf(
        "%d nodes, %d shards, %d partitions, %d steps; the slowest plan took %d ms%n",
        fleet.catalog().nodes().size(),
        fleet.catalog().shards().size(),
        fleet.partitions("d").size(),
        fleet.taken.size(),
        fleet.slowestPlanNanos / 1_000_000);
  }

  /** Small fleets meet the awkward cases: no reserve, few racks, failures during changes. */
  @Property(tries = 100, seed = "7")
  void smallFleetsComeToRestAfterAnyTrouble(
      @ForAll long seed,
      @ForAll @IntRange(min = 5, max = 20) int nodes,
      @ForAll @IntRange(min = 1, max = 6) int racks,
      @ForAll @IntRange(min = 1, max = 5) int replication) {
    Simulation simulation = new Simulation(seed, racks);
    simulation.fleet.create("d", 32, i -> 100L << 20).set(3, "auto");
    simulation.join(nodes);
    simulation.churn(40);
    simulation.fleet.set(replication, "auto");
    simulation.churn(40);
    simulation.heal();
    simulation.join(replication * simulation.fleet.catalog().shards().size());
    simulation.expectRest();
  }
}
