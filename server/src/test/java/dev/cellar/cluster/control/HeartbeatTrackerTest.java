package dev.cellar.cluster.control;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.NodeReport;
import dev.cellar.catalog.NodeReport.PartitionLoad;
import dev.cellar.cluster.plan.ClusterView.Liveness;
import dev.cellar.level.Build;
import dev.cellar.util.SharedMap;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HeartbeatTrackerTest {
  private static final Catalog CATALOG = Catalog.founded("c", "127.0.0.1:7070", "", "");
  private static final NodeReport REPORT =
      new NodeReport(
          "n1", "127.0.0.1:7070", false, "", Build.CURRENT, 0, null, false, 0, 0, List.of());

  private Instant wall = Instant.parse("2027-01-01T00:00:00Z");
  private long nanos;
  private long term = 1;
  private final NodeClock clock = new NodeClock(() -> wall, () -> nanos);
  private final HeartbeatTracker heartbeats = new HeartbeatTracker(clock, () -> term);

  /** Otherwise status reports a lost majority after an election, and invites a recovery. */
  @Test
  void aNewLeaderCallsNobodyDeadEvenInItsFirstAnswer() {
    heartbeats.hear(REPORT);
    assertThat(livenessAfter(600)).isEqualTo(Liveness.DEAD);
    term++;
    assertThat(liveness()).isEqualTo(Liveness.SUSPECT);
  }

  @Test
  void theFirstHeartbeatOfATermCounts() {
    term++;
    heartbeats.hear(REPORT);
    assertThat(liveness()).isEqualTo(Liveness.UP);
  }

  @Test
  void aLeaderThatWasPausedCallsNobodyDead() {
    heartbeats.hear(REPORT);
    pass(Duration.ofHours(1));
    assertThat(liveness()).isEqualTo(Liveness.SUSPECT);
  }

  @ParameterizedTest
  @ValueSource(ints = {-24, 24})
  void settingTheLeadersClockRightChangesNoSilence(int hours) {
    heartbeats.hear(REPORT);
    wall = wall.plus(Duration.ofHours(hours));
    clock.micros();
    clock.compared(0, 3);
    assertThat(clock.micros()).isEqualTo(clock.wallMicros());
    assertThat(liveness()).isEqualTo(Liveness.UP);
    assertThat(livenessAfter(4)).isEqualTo(Liveness.SUSPECT);
  }

  /** A leader that seemed to own nothing could have its shard dissolved. */
  @Test
  void aReportCountsOnlyWithAllItsLoads() {
    SharedMap<Long, PartitionLoad> first = SharedMap.of(Map.of(1L, load(1), 2L, load(2)));
    SharedMap<Long, PartitionLoad> second = first.minus(1L).plus(3L, load(3));
    LoadsDiff whole = LoadsDiff.between(LoadsDiff.Stamped.NONE, first);
    LoadsDiff change = LoadsDiff.between(new LoadsDiff.Stamped(whole.stamp(), first), second);
    assertThat(change.changed()).containsExactly(load(3));

    assertThat(beat(change)).isFalse();
    assertThat(heartbeats.view(CATALOG).report("n1")).isEmpty();
    assertThat(beat(whole)).isTrue();
    assertThat(beat(change)).isTrue();
    assertThat(beat(change)).isFalse();
    assertThat(heartbeats.view(CATALOG).loads()).isEqualTo(second);
  }

  private static PartitionLoad load(long partition) {
    return new PartitionLoad(partition, 10, 0, null, null);
  }

  private boolean beat(LoadsDiff loads) {
    var replica =
        new NodeReport.Replica(
            "s1",
            CATALOG.votersOf("s1").generation(),
            NodeReport.Role.LEADER,
            1,
            0,
            0,
            List.of(),
            Map.of());
    var report =
        new NodeReport("n1", "", false, "", Build.CURRENT, 0, replica, false, 0, 0, List.of());
    var beat =
        new HeartbeatTracker.Heartbeat(
            report, loads, CATALOG.version(), 0, "", "", 0, List.of(), 1);
    return heartbeats.answer(beat, CATALOG, null).heard();
  }

  /** Looks every second, as a leader at work does. */
  private Liveness livenessAfter(int seconds) {
    for (int i = 0; i < seconds; i++) {
      liveness();
      pass(Duration.ofSeconds(1));
    }
    return liveness();
  }

  private Liveness liveness() {
    return heartbeats.view(CATALOG).liveness(CATALOG.node("n1"));
  }

  private void pass(Duration time) {
    wall = wall.plus(time);
    nanos += time.toNanos();
  }
}
