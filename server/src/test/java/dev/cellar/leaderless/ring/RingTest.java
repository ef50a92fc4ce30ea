package dev.cellar.leaderless.ring;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;

class RingTest {
  private static final int PARTITIONS = 1024;

  @Property(seed = "6", tries = 40)
  void replicasAreDistinctAndInAsManyRacksAsThereAre(
      @ForAll @IntRange(min = 1, max = 20) int nodes,
      @ForAll @IntRange(min = 1, max = 6) int racks,
      @ForAll @IntRange(min = 1, max = 5) int wanted) {
    Ring ring =
        new Ring(
            IntStream.range(0, nodes)
                .mapToObj(i -> new RingMember("n" + i, "host:" + i, "rack" + i % racks))
                .toList());
    int n = Math.min(nodes, wanted);
    for (List<RingMember> replicas : ring.place(1, 64, n)) {
      assertThat(replicas).hasSize(n).doesNotHaveDuplicates();
      assertThat(replicas.stream().map(RingMember::rack).distinct()).hasSize(Math.min(n, racks));
    }
  }

  @Property(seed = "6", tries = 12)
  void aNewNodeTakesItsShareAndNothingElseMoves(@ForAll @IntRange(min = 4, max = 24) int nodes) {
    List<RingMember> gained = gained(members(nodes - 1), members(nodes));
    assertThat(gained).containsOnly(members(nodes).getLast());
    assertThat((double) gained.size() * nodes / (3 * PARTITIONS)).isBetween(0.7, 1.3);
  }

  @Test
  void aDeadNodesPartitionsSpreadOverAllTheOthers() {
    List<RingMember> gained = gained(members(12), members(11));
    Map<RingMember, Long> shares =
        gained.stream().collect(Collectors.groupingBy(it -> it, Collectors.counting()));
    assertThat(shares).hasSize(11);
    assertThat(Collections.max(shares.values())).isLessThan(gained.size() / 5);
  }

  @Test
  void aReplacementAtTheSameAddressTakesJustItsPartitions() {
    List<RingMember> after = new ArrayList<>(members(6));
    after.set(2, new RingMember("new", "host:2", ""));
    assertThat(gained(members(6), after)).containsOnly(after.get(2));
  }

  @Test
  void sevenNodesHoldAboutEqualSharesOfADefaultDatastore() {
    LongSummaryStatistics shares =
        LongStream.rangeClosed(1, 100)
            .flatMap(datastore ->
                new Ring(members(7))
                    .place(datastore, 256, 3).stream()
                        .flatMap(List::stream)
                        .collect(Collectors.groupingBy(it -> it, Collectors.counting()))
                        .values()
                        .stream()
                        .mapToLong(it -> it))
            .summaryStatistics();

    assertThat(List.of(shares.getMin(), shares.getMax()))
        .allSatisfy(share -> assertThat(share / shares.getAverage()).isBetween(0.84, 1.16));
  }

  private static List<RingMember> members(int count) {
    return IntStream.range(0, count)
        .mapToObj(i -> new RingMember("n" + i, "host:" + i, ""))
        .toList();
  }

  /** An element for each copy that would be streamed. */
  private static List<RingMember> gained(List<RingMember> from, List<RingMember> to) {
    List<List<RingMember>> before = new Ring(from).place(1, PARTITIONS, 3);
    List<List<RingMember>> after = new Ring(to).place(1, PARTITIONS, 3);
    return IntStream.range(0, PARTITIONS)
        .boxed()
        .flatMap(p -> after.get(p).stream().filter(it -> !before.get(p).contains(it)))
        .toList();
  }
}
