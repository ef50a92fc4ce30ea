package dev.cellar.leaderless;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.leaderless.coordinator.LeaderlessCells;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Lifetime;
import dev.cellar.model.Outcome;
import dev.cellar.model.Quorum;
import dev.cellar.model.ReadConsistency;
import dev.cellar.util.Bytes;
import dev.cellar.util.Times;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** An erased row leaves every replica, and nothing brings it back. */
class RingErasureTest {
  private static final Duration SHORT_GRACE = Duration.ofMillis(200);
  private static final String SECRET = "\"a secret body\"";
  private static final List<String> NODES = List.of("n1", "n2", "n3");

  private Net net;

  @AfterEach
  void stop() {
    net.close();
  }

  @Test
  void bodiesLeaveTheFilesAndNoRetryOrRestoreBringsThemBack() {
    net = new Net(3, Quorum.majorityOf(3));
    net.write("n1", 3, "r", SECRET, "key");
    net.put("n1", 3, "r", "[" + (SECRET + ",").repeat(2000) + "0]");
    net.put("n1", 3, "other", "1");
    List<CellVersion> backup = net.versions("n1");
    assertThat(NODES).allMatch(node -> net.filesHold(node, SECRET));

    assertThat(net.erase("n2", "r")).isEqualTo(2);
    eventually().until(() -> NODES.stream().noneMatch(node -> net.filesHold(node, SECRET)));
    assertThat(Net.words(net.write("n3", 3, "r", SECRET, "key"))).contains("repeated=true");
    net.ring("n1").cells().with(0, 3).restore(net.datastore(), backup);
    assertThat(NODES).noneMatch(node -> net.filesHold(node, SECRET));

    net.put("n3", 2, "r", "2");
    assertThat(net.history("n1", "r")).containsExactly("2");
    assertThat(net.get("n1", 2, "other")).isEqualTo("1");
  }

  @Test
  void anErasureDoesNotWaitForFilesThatCannotBeClearedYet() throws SQLException {
    net = new Net(1, Quorum.majorityOf(1));
    net.put("n1", 1, "r", SECRET);
    try (Connection reader = DriverManager.getConnection("jdbc:sqlite:" + net.databaseFile("n1"))) {
      reader.setAutoCommit(false);
      assertThat(reader.createStatement().executeQuery("SELECT * FROM sqlite_schema").next())
          .isTrue();
      assertThat(net.erase("n1", "r")).isEqualTo(1);
    }
    eventually().until(() -> !net.filesHold("n1", SECRET));
  }

  @Test
  void aReplicaThatWasAwayShowsNothingAndThenLosesTheRow() {
    net = new Net(3, Quorum.majorityOf(3));
    long first = net.put("n1", 3, "r", SECRET);
    net.isolate("n3");
    net.put("n1", 2, "r", SECRET);
    eventually().until(() -> net.local("n1").hints() == 1);
    assertThat(net.erase("n2", "r")).isEqualTo(2);
    assertThat(net.local("n1").hints()).isZero();

    net.block("RingStore", "RingSurvey");
    net.stop("n2");
    net.start("n2");
    net.isolate("n2");
    LeaderlessCells cells = net.ring("n1").cells();
    KeyRange fromTheCell = KeyRange.ALL.startingAt(net.key("r"));
    assertThat(net.get("n1", 2, "r")).startsWith("cell-not-found");
    assertThat(net.history("n1", "r")).isEmpty();
    assertThat(cells.version(net.datastore(), net.key("r"), first, 0, ReadConsistency.STRONG))
        .isEqualTo(Outcome.ABSENT);
    for (KeyRange range : List.of(KeyRange.ALL, fromTheCell)) {
      for (long asOf : List.of(0L, first)) {
        assertThat(
                cells.scan(net.datastore(), range, false, asOf, 10, ReadConsistency.STRONG).cells())
            .isEmpty();
      }
    }
    assertThat(net.versions("n1")).singleElement().matches(ErasedRows::isMarker);
    assertThat(net.stored("n3", "r")).containsExactly(SECRET);

    net.block();
    net.isolate();
    eventually().until(() -> NODES.stream().noneMatch(node -> net.filesHold(node, SECRET)));
  }

  @Test
  void aLongHistoryGoesFromReplicasThatArePresentAndFromOneThatWasAway() {
    net = new Net(3, Quorum.majorityOf(3));
    // Stamps far ahead of the clock, which the erasure must exceed all the same.
    long ahead = Times.micros(Instant.now().plusSeconds(3600));
    net.ring("n1")
        .cells()
        .with(0, 3)
        .restore(
            net.datastore(),
            IntStream.range(0, 2500)
                .mapToObj(i ->
                    ReplicatedVersion.version(
                        net.key("r"), 0, ahead + i, Lifetime.ENDLESS, Bytes.utf8("1")))
                .toList());
    net.isolate("n3");

    assertThat(net.erase("n1", "r")).isEqualTo(2500);
    assertThat(net.local("n2").versions()).isEqualTo(1);
    net.isolate();
    eventually().until(() -> net.local("n3").versions() == 1);
    net.put("n3", 2, "r", "2");
    assertThat(net.history("n1", "r")).containsExactly("2");
  }

  @Test
  void neitherStreamingNorANodeThatWasTakenOffTheRingBringsItBack() {
    net = new Net(4, Quorum.majorityOf(3));
    String row = net.rowWhere("n1", home -> home.includes("n1"));
    net.put("n1", 3, row, SECRET);
    net.stop("n1");
    net.step("n1");
    net.erase("n2", row);
    net.change("n1");

    net.start("n1");
    eventually().until(() -> net.local("n1").versions() == 0);
    eventually()
        .until(() -> Stream.of("n1", "n2", "n3", "n4").noneMatch(it -> net.filesHold(it, SECRET)));
  }

  @Test
  void withoutAQuorumNothingIsErasedOrTheAnswerIsDoubt() {
    net = new Net(3, Quorum.majorityOf(3));
    net.put("n1", 3, "r", "1");
    net.block("RingRow");
    assertThatThrownBy(() -> net.erase("n1", "r"))
        .hasMessageStartingWith("only 1 of 3 replicas answered");
    assertThat(net.get("n1", 3, "r")).isEqualTo("1");

    net.block("RingStore");
    assertThatThrownBy(() -> net.erase("n1", "r"))
        .isInstanceOfSatisfying(
            ProblemException.class, e -> assertThat(e.code()).isEqualTo(ErrorCode.OUTCOME_UNKNOWN));
  }

  @Test
  void purgingTakesTheKeyAndLeavesARecordForBackups() {
    net = new Net(3, Quorum.majorityOf(3), SHORT_GRACE);
    String row = "ann@example.com";
    net.put("n1", 3, row, "1");
    CellVersion erased = net.versions("n1").getFirst();
    net.erase("n1", row);

    eventually().until(() -> NODES.stream().noneMatch(node -> net.filesHold(node, row)));
    List<CellVersion> left = net.versions("n2");
    assertThat(left).singleElement().matches(ErasedRows::isRecord);
    assertThat(ErasedRows.of(left).covers(erased)).isTrue();
  }
}
