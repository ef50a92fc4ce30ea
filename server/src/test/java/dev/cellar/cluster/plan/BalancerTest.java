package dev.cellar.cluster.plan;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.api.admin.ClusterForecast;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.NodeReport.PartitionLoad;
import dev.cellar.catalog.Partition;
import dev.cellar.catalog.Shard;
import java.util.Map;
import java.util.Random;
import java.util.function.ToDoubleFunction;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;

class BalancerTest {
  private static final long MIB = 1 << 20;

  @Property(tries = 150, seed = "1")
  void growthEndsEvenAndMovesLittle(
      @ForAll @IntRange(min = 1, max = 5) int shards,
      @ForAll @IntRange(min = 1, max = 3) int added,
      @ForAll @IntRange(min = 1, max = 64) int partitions,
      @ForAll long seed) {
    Random random = new Random(seed);
    Fleet fleet = Fleet.of(3 * shards, "0");
    fleet.create("d", partitions, i -> (200 + random.nextInt(100)) * MIB).settle();
    Map<String, Long> before = fleet.bytes();
    fleet.model.movedBytes = 0;
    for (int i = 0; i < 3 * added; i++) {
      fleet.model.addNode("", "");
    }
    fleet.settle();
    assertThat(fleet.unevenness()).isLessThan(0.1);
    assertThat((double) fleet.model.movedBytes).isLessThan(1.2 * fleet.leastToMove(before));
  }

  @Property(tries = 50, seed = "2")
  void twoMegabytesEndEvenToo(@ForAll @IntRange(min = 1, max = 2) int added, @ForAll long seed) {
    Random random = new Random(seed);
    Fleet fleet =
        Fleet.of(4, "auto").create("trips", 32, i -> (long) random.nextGaussian(62e3, 4e3));
    assertThat(fleet.grow(3 * added).unevenness()).isLessThan(0.1);
  }

  @Test
  void emptyPartitionsSpreadBeforeTheyFill() {
    Fleet fleet = Fleet.of(4, "auto").create("d", 32, i -> 0).grow(3);
    assertThat(fleet.partitions("d")).filteredOn(it -> it.shard().equals("s2")).hasSize(16);
  }

  @Test
  void oneLargePartitionIsSplitToFillANewShard() {
    Fleet fleet = Fleet.of(4, "auto").create("d", 1, i -> 2 * MIB).grow(3);
    assertThat(fleet.bytes()).containsOnly(Map.entry("s1", MIB), Map.entry("s2", MIB));
  }

  @Test
  void splitsPastTheSizeButNeverAHugeKey() {
    Fleet fleet = Fleet.of(4, "auto").create("d", 2, i -> 3_000 * MIB);
    long huge = fleet.partitions("d").getFirst().id();
    fleet.model.figures.put(huge, new PartitionLoad(huge, 3_000 * MIB, 0, "whale", null));
    assertThat(fleet.settle().partitions("d")).hasSize(5);
    assertThat(fleet.warnings()).containsExactly("huge-key");
  }

  @Test
  void balancingWaitsForTheWindowAndRepairDoesNot() {
    Fleet fleet = Fleet.of(4, "auto").create("d", 32, i -> MIB);
    fleet.edit(edit -> edit.put(fleet.catalog().settings().withMoveWindow("22:00-06:00 UTC")));
    fleet.grow(3).model.down.put("n2", fleet.model.now);
    assertThat(fleet.settle().catalog().votersOf("s1").current()).doesNotContain("n2").hasSize(3);
    assertThat(fleet.model.moves).isZero();
    assertThat(fleet.explain()).anyMatch(line -> line.contains("waits for the move window"));
    fleet.model.now = Fleet.NOON + 11 * 3_600 * Fleet.SECOND;
    assertThat(fleet.settle().unevenness()).isZero();
  }

  @Test
  void aPinnedPartitionGoesToItsShardAndStays() {
    Fleet fleet = Fleet.of(7, "auto").create("d", 8, i -> MIB);
    for (Partition old : fleet.partitions("d").subList(0, 6)) {
      DatastoreDescriptor datastore = fleet.catalog().datastores().get("d");
      Partition pinned = new Partition(old.id(), old.range(), old.shard(), "s2");
      fleet.edit(edit -> edit.put(datastore.replacing(old.id(), pinned)));
    }
    assertThat(fleet.settle().grow(3).partitions("d"))
        .allMatch(it -> it.shard().equals("s2") == (it.pinnedTo() != null));
  }

  @Test
  void aDrainedShardGivesEverythingAwayAndMovesToItAreGivenUp() {
    Fleet fleet = Fleet.of(7, "auto").create("d", 32, i -> MIB);
    for (int i = 0; i < 3; i++) {
      fleet.model.addNode("", "");
    }
    while (fleet.model.moves == 0) {
      fleet.round(1, () -> true);
    }
    fleet.round(1, () -> false);
    fleet.set(3, "9").edit(it -> it.put(new Shard("s3", fleet.catalog().votersOf("s3"), true)));
    assertThat(fleet.plan()).anyMatch(Step.AbortMove.class::isInstance);
    assertThat(fleet.settle().bytes()).containsOnlyKeys("s1", "s2");
    assertThat(fleet.unevenness()).isZero();
  }

  @Test
  void loadIsEvenedOutAndBytesStayEven() {
    Fleet fleet = Fleet.of(7, "auto").create("d", 32, i -> MIB);
    setLoads(fleet, it -> it.shard().equals("s1") ? 200 : 0);
    double onFirst =
        fleet.settle().partitions("d").stream()
            .filter(it -> it.shard().equals("s1"))
            .mapToDouble(it -> fleet.model.figuresOf(it.id()).load())
            .sum();
    assertThat(onFirst).isBetween(1_600 * 0.7, 1_600 * 1.3);
    assertThat(fleet.unevenness()).isLessThan(0.1);
  }

  @Test
  void noiseMovesNothing() {
    Fleet fleet = Fleet.of(10, "auto").create("d", 48, i -> MIB).settle();
    Random random = new Random(3);
    for (int round = 0; round < 200; round++) {
      setLoads(fleet, it -> 75 + random.nextInt(50));
      assertThat(fleet.round(100 * Fleet.SECOND, () -> true)).isFalse();
    }
  }

  @Test
  void aHotKeyIsNamedAndNotChased() {
    Fleet fleet = Fleet.of(7, "auto").create("d", 32, i -> 100 * MIB);
    long hot = fleet.partitions("d").getFirst().id();
    fleet.model.figures.put(hot, new PartitionLoad(hot, 100 * MIB, 9_000, null, "star"));
    fleet.taken.clear();
    assertThat(fleet.settle().taken).isEmpty();
    assertThat(fleet.warnings()).containsExactly("hot-key");
  }

  @Test
  void forecastsGrowth() {
    Fleet fleet = Fleet.of(4, "auto").create("d", 32, i -> MIB);
    ClusterForecast forecast = Forecast.of(fleet.model.view(), new Forecast.WhatIf(3, null, null));
    assertThat(forecast.complete()).isTrue();
    assertThat(forecast.movedBytes()).isEqualTo(16 * MIB);
    assertThat(forecast.outcome().shards())
        .extracting(it -> String.valueOf(it.partitions()))
        .containsExactly("16", "16");
  }

  @Test
  void forecastsTheLossOfARack() {
    Fleet fleet = Fleet.described(3, "a@1 b@2 c@3 +d@1 / e@2 f@2 g@3", "");
    ClusterForecast forecast = Forecast.of(fleet.model.view(), new Forecast.WhatIf(0, "2", null));
    assertThat(forecast.outcome().healthy()).isFalse();
    assertThat(forecast.steps())
        .extracting(it -> it.detail())
        .contains("change the voters of s1 to a, c, d: b is dead")
        .anyMatch(line -> line.startsWith("s2 has lost its majority"));
  }

  private static void setLoads(Fleet fleet, ToDoubleFunction<Partition> load) {
    for (Partition it : fleet.partitions("d")) {
      fleet.model.figures.put(
          it.id(), new PartitionLoad(it.id(), MIB, load.applyAsDouble(it), null, null));
    }
  }
}
