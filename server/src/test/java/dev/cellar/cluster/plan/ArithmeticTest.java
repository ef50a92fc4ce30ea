package dev.cellar.cluster.plan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.cellar.catalog.ClusterSettings;
import dev.cellar.catalog.Partition;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.LongSummaryStatistics;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The reserve, move windows and the placing of new partitions. */
class ArithmeticTest {
  @ParameterizedTest
  @CsvSource({"1, 1", "2, 1", "34, 1", "35, 2", "333, 3"})
  void theAutomaticReserveGrowsSlowly(int shards, int reserve) {
    assertThat(Reserve.wanted(ClusterSettings.DEFAULTS, shards)).isEqualTo(reserve);
  }

  @Test
  void coverageIsBinomial() {
    // Out for as long as up: of four nodes, at most one is out in 5 cases of 16.
    ClusterSettings coin =
        new ClusterSettings(3, "auto", 1, null, 1, 1, 365 * 86_400_000_000L, 0, 0);
    assertThat(Reserve.coverage(coin, 1, 1)).isCloseTo(5 / 16.0, within(1e-12));
  }

  @ParameterizedTest
  @CsvSource({
    "22:00-06:00 UTC, 2030-01-01T23:00:00Z, true",
    "22:00-06:00 UTC, 2030-01-01T05:59:00Z, true",
    "22:00-06:00 UTC, 2030-01-01T06:00:00Z, false",
    "1:00-5:00 Asia/Kolkata, 2030-01-01T19:30:00Z, true",
    "1:00-5:00 Asia/Kolkata, 2030-01-01T01:30:00Z, false",
    "22:00-24:00 Europe/Paris, 2030-07-01T20:30:00Z, true",
    "22:00-24:00 Europe/Paris, 2030-01-01T20:30:00Z, false"
  })
  void aWindowFollowsItsZonesClock(String window, Instant time, boolean open) {
    assertThat(MoveWindow.parse(window).isOpenAt(time.toEpochMilli() * 1_000)).isEqualTo(open);
  }

  @ParameterizedTest
  @CsvSource({
    "22:00-06:00, a time zone",
    "25:00-06:00 UTC, 25",
    "22:00-06:00 Mars/Olympus, Mars/Olympus",
    "06:00-06:00 UTC, the same time"
  })
  void aBadWindowIsRefusedWithItsCause(String window, String cause) {
    assertThatThrownBy(() -> MoveWindow.parse(window)).hasMessageContaining(cause);
  }

  @Property(tries = 60, seed = "5")
  void aNewDatastoreIsSharedOutEvenly(
      @ForAll @IntRange(min = 1, max = 7) int shards,
      @ForAll @IntRange(min = 1, max = 100) int partitions) {
    Fleet fleet =
        Fleet.of(3 * shards, "0").create("older", 3, i -> 0).create("d", partitions, i -> 0);
    List<String> placed = fleet.partitions("d").stream().map(Partition::shard).toList();
    LongSummaryStatistics counts =
        fleet.catalog().shards().keySet().stream()
            .mapToLong(shard -> Collections.frequency(placed, shard))
            .summaryStatistics();
    assertThat(counts.getMax() - counts.getMin()).isLessThanOrEqualTo(1);
  }

  @Test
  void datastoresOfOnePartitionSpreadToo() {
    Fleet fleet = Fleet.of(9, "0");
    for (int i = 0; i < 30; i++) {
      fleet.create("d" + i, 1, partition -> 1);
    }
    assertThat(fleet.bytes().values()).containsOnly(10L);
  }
}
