package dev.cellar.leaderless;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.catalog.Warning;
import dev.cellar.leaderless.coordinator.LeaderlessCells;
import dev.cellar.leaderless.ring.RingView;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Lifetime;
import dev.cellar.model.Quorum;
import dev.cellar.util.Bytes;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** R + W > N while partitions change hands, and deletes that stay deleted. */
class HandoverTest {
  private static final Duration SHORT_GRACE = Duration.ofMillis(200);
  private Net net;

  @AfterEach
  void stop() {
    net.close();
  }

  @Test
  void whileTheRingChangesAWriteNeedsBothRings() {
    net = new Net(3, Quorum.majorityOf(3));
    net.join("n4");
    net.step();
    String row = net.rowWhere("n1", home -> home.includes("n4"));
    String staying = staying(row);
    net.isolate("n4", staying);
    String leaving = staying.equals("n1") ? "n2" : "n1";
    assertThat(Net.words(net.write(leaving, 2, row, "1", null)))
        .startsWith("unavailable: only 1 of 3 replicas on the next ring answered");
    assertThat(Net.words(net.write("n4", 2, row, "1", null)))
        .startsWith("unavailable: only 1 of 3 replicas answered");
  }

  @Test
  void aNodeThatMissedTheChangeCannotReadOrWriteByTheOldRing() {
    net = new Net(3, Quorum.majorityOf(3));
    net.block("RingGossip");
    net.isolate("n1");
    net.join("n4");
    net.join("n5");
    net.change("n1");
    String row = net.rowWhere("n2", home -> home.includes("n4") && home.includes("n5"));
    net.block("RingGossip", "RingStore>n2", "RingStore>n3");
    net.put("n4", 2, row, "1");
    net.isolate();
    assertThat(net.get("n1", 2, row)).isEqualTo("1");
  }

  @Test
  void aPartitionWaitsForDeadNodesThatMayHaveItsOnlyCopiesUntilTheyAreGivenUp() {
    net = new Net(3, Quorum.majorityOf(3));
    net.stop("n1");
    net.stop("n2");
    net.join("n4");
    net.join("n5");
    net.step("n1", "n2");
    eventually()
        .untilAsserted(() ->
            assertThat(net.ring("n4").warning().map(Warning::detail).orElse(""))
                .contains("only dead nodes"));
    assertThat(net.local("n4").unfilled()).isEqualTo(4);
    net.forget("n1");
    net.forget("n2");
    net.step();
    eventually().until(() -> net.local("n4").unfilled() == 0);
  }

  @Test
  void aWriteThatOnlyARemovedNodeHasReachesTheNewReplicas() {
    net = new Net(4, Quorum.majorityOf(3));
    String row = net.rowWhere("n1", home -> home.includes("n1"));
    net.isolate("n1");
    net.put("n1", 1, row, "1");
    net.stop("n1");
    net.change("n1");
    net.isolate();
    net.start("n1");
    eventually().until(() -> net.local("n1").versions() == 0);
    List.of("n2", "n3", "n4")
        .forEach(node -> assertThat(net.stored(node, row)).containsExactly("1"));
  }

  @Test
  void aTombstoneIsPurgedOnlyOnceEveryReplicaHasItAndTakesNoOtherWrite() {
    net = new Net(3, Quorum.majorityOf(3), SHORT_GRACE);
    net.put("n1", 3, "r", "1");
    net.block("RingSurvey>n3", "RingStore>n3", "RingPull>n3", "RingGossip");
    net.put("n1", 2, "r", null);
    // An acknowledged write below the coming floor, which only the replica that lags has.
    String neighbour = net.rowWhere("n1", home -> home.range().contains(net.key("r").token()));
    net.isolate("n3");
    net.put("n3", 1, neighbour, "2");
    net.stop("n3");
    net.start("n3");
    eventually()
        .during(Duration.ofMillis(2500))
        .until(() ->
            net.stored("n1", "r").contains("deleted") && net.stored("n2", "r").contains("deleted"));

    net.isolate();
    net.block("RingStore");
    eventually()
        .untilAsserted(() ->
            List.of("n1", "n2", "n3")
                .forEach(node -> {
                  assertThat(net.stored(node, "r")).isEmpty();
                  assertThat(net.stored(node, neighbour)).containsExactly("2");
                }));
    net.block();
    CellVersion old =
        ReplicatedVersion.version(net.key("r"), 0, 1000, Lifetime.ENDLESS, Bytes.utf8("1"));
    assertThatThrownBy(() -> net.ring("n1").cells().restore(net.datastore(), List.of(old)))
        .hasMessageContaining("only 0 of 3");
  }

  @Test
  void aNodeThatWasAwayForADeleteAndItsPurgeBringsNothingBack() {
    net = new Net(4, Quorum.majorityOf(3), SHORT_GRACE);
    String row = net.rowWhere("n1", home -> home.includes("n1"));
    String kept =
        IntStream.range(0, 100)
            .mapToObj(i -> "kept" + i)
            .filter(it -> partition(it) == partition(row))
            .findFirst()
            .orElseThrow();
    net.put("n1", 3, row, "1");
    net.put("n1", 3, kept, "2");
    net.stop("n1");
    net.change("n1");
    net.put("n2", 3, row, null);
    eventually()
        .until(() -> Stream.of("n2", "n3", "n4").allMatch(node -> net.stored(node, row).isEmpty()));

    net.start("n1");
    net.change();
    eventually().until(() -> net.stored("n1", row).isEmpty());
    for (String node : List.of("n1", "n2", "n3", "n4")) {
      assertThat(net.get(node, 3, row)).startsWith("cell-not-found");
      assertThat(net.get(node, 1, kept)).isEqualTo("2");
    }
  }

  @Test
  void purgingThatIsOverdueIsAWarning() {
    net = new Net(3, Quorum.majorityOf(3));
    net.put("n1", 3, "r", "1");
    net.put("n1", 3, "r", null);
    net.stop("n3");
    List.of("n1", "n2").forEach(node -> net.restartWithClock(node, Duration.ofDays(2)));

    eventually()
        .untilAsserted(
            () -> assertThat(net.ring("n1").warning().map(Warning::code)).hasValue("purge-behind"));
  }

  @Test
  void aPageOfVersionsTellsThatTheCellItContinuesWasPurged() {
    net = new Net(3, Quorum.majorityOf(3), SHORT_GRACE);
    net.block("RingSeal");
    LeaderlessCells cells = net.ring("n1").cells().with(0, 3);
    cells.restore(
        net.datastore(),
        IntStream.rangeClosed(1, 1001)
            .mapToObj(i ->
                ReplicatedVersion.version(
                    net.key("r"), 0, i, Lifetime.ENDLESS, i > 1000 ? null : Bytes.utf8("1")))
            .toList());
    LeaderlessCells.Versions first = cells.versions(net.datastore(), null);
    assertThat(first.cells()).hasSize(1000).noneMatch(CellVersion::deleted);
    LeaderlessCells.Versions second = cells.versions(net.datastore(), first.next());
    assertThat(second.cells()).singleElement().matches(CellVersion::deleted);
    assertThat(second.torn()).isFalse();

    net.block();
    eventually()
        .until(() -> Stream.of("n1", "n2", "n3").allMatch(it -> net.local(it).versions() == 0));
    assertThat(cells.versions(net.datastore(), first.next()).torn()).isTrue();
  }

  private int partition(String row) {
    return (int) (net.key(row).token().leadingLong() >>> 62);
  }

  /** A replica of the row on both rings. */
  private String staying(String row) {
    RingView.PartitionView part =
        net.ring("n1").view(net.datastore()).partitions().get(partition(row));
    return part.replicas().stream().filter(part.next()::contains).findFirst().orElseThrow();
  }
}
