package dev.cellar.http.meters;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.LongRange;
import net.jqwik.api.constraints.Size;

class RecentTrafficTest {
  @Property(seed = "7", tries = 200)
  void percentilesOverSeveralNodesAreWithinFivePercent(
      @ForAll @Size(min = 1, max = 300)
          List<@LongRange(min = 1000, max = 60_000_000_000L) Long> nanos) {
    List<RecentTraffic> nodes =
        List.of(new RecentTraffic(() -> Instant.EPOCH), new RecentTraffic(() -> Instant.EPOCH));
    nanos.forEach(time -> nodes.get(time > 1_000_000 ? 0 : 1).time(time));
    TrafficSlot both =
        nodes.stream()
            .flatMap(it -> it.since(0).values().stream())
            .reduce(TrafficSlot.NOTHING, TrafficSlot::plus);
    List<Long> sorted = nanos.stream().sorted().toList();
    for (double share : List.of(0.5, 0.99)) {
      long exact = sorted.get((int) Math.ceil(share * sorted.size()) - 1);
      assertThat(both.millis(share).orElseThrow()).isCloseTo(exact / 1e6, withinPercentage(5));
    }
  }

  @Example
  void oldSlotsAreReusedAndStartEmpty() {
    AtomicLong seconds = new AtomicLong();
    RecentTraffic traffic = new RecentTraffic(() -> Instant.ofEpochSecond(seconds.get()));
    for (; seconds.get() < 1000; seconds.incrementAndGet()) {
      traffic.count(1, 2, 3);
      traffic.time(0);
    }
    assertThat(traffic.since(0)).hasSizeBetween(150, 160);
    assertThat(traffic.since(350).values())
        .hasSize(150)
        .containsOnly(new TrafficSlot(2, 4, 6, Map.of(0, 2L)));
    assertThat(TrafficSlot.NOTHING.millis(0.5)).isEmpty();
  }
}
