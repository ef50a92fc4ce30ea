package dev.cellar.leaderless;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.catalog.NodeClock;
import dev.cellar.leaderless.coordinator.LeaderlessCells;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Condition;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Lifetime;
import dev.cellar.model.Outcome;
import dev.cellar.model.Quorum;
import dev.cellar.model.ReadConsistency;
import dev.cellar.util.Bytes;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each way of converging, with the others shut off. */
class ConvergenceTest {
  private final Net net = new Net(3, Quorum.majorityOf(3));

  @AfterEach
  void stop() {
    net.close();
  }

  @Test
  void aReadRepairsTheReplicasThatAnswer() {
    net.block("RingSurvey");
    missWrite("n3", "r", "1");
    assertThat(net.get("n3", 1, "r")).startsWith("cell-not-found");
    assertThat(net.get("n3", 2, "r")).isEqualTo("1");
    assertThat(net.stored("n3", "r")).containsExactly("1");
  }

  @Test
  void aHintIsHandedOffWhenItsReplicaIsBack() {
    net.block("RingSurvey");
    net.isolate("n3");
    net.put("n1", 2, "r", "1");
    eventually().until(() -> net.local("n1").hints() == 1);
    net.isolate();
    eventually().until(() -> net.local("n3").versions() == 1 && net.local("n1").hints() == 0);
  }

  @Test
  void gossipFindsWhatNoHintOrReadBrings() {
    missWrite("n3", "r", "1");
    eventually().untilAsserted(() -> assertThat(net.stored("n3", "r")).containsExactly("1"));
  }

  @Test
  void concurrentWritesLeaveTheLaterStampOnTopAndBothInHistory() {
    net.isolate("n1");
    long left = net.put("n1", 1, "r", "1");
    long right = net.put("n2", 1, "r", "2");
    net.isolate();
    assertThat(left).isNotEqualTo(right);
    eventually()
        .untilAsserted(() ->
            List.of("n1", "n2", "n3")
                .forEach(node ->
                    assertThat(net.stored(node, "r"))
                        .isEqualTo(left < right ? List.of("1", "2") : List.of("2", "1"))));
  }

  @Test
  void anEmptiedReplicaAnswersNoReadUntilItIsFilled() {
    net.block("RingSurvey");
    net.isolate("n3");
    assertThat(net.write("n1", 2, "r", "1", "key")).isInstanceOf(Outcome.Written.class);
    net.restartEmptied("n1");
    net.isolate("n2");
    net.block();
    assertThat(net.get("n3", 2, "r"))
        .startsWith("unavailable: only 1 of 3 replicas answered, and r=2 needs 2")
        .contains("n1: it is catching up");
    net.isolate();
    eventually().until(() -> net.local("n1").unfilled() == 0);
    net.isolate("n1");
    assertThat(net.get("n1", 1, "r")).isEqualTo("1");
    assertThat(Net.words(net.write("n1", 1, "r", "1", "key"))).contains("repeated=true");
  }

  @Test
  void aRetryFinishesAnAttemptThatFellShortWithItsFirstStamp() {
    net.block("RingStore", "RingSurvey");
    assertThat(Net.words(net.write("n1", 2, "r", "1", "key")))
        .startsWith("outcome-unknown")
        .contains("only 1 of 3 replicas stored it");
    net.block("RingSurvey");
    eventually()
        .untilAsserted(() ->
            assertThat(net.write("n2", 3, "r", "2", "other")).isInstanceOf(Outcome.Written.class));
    assertThat(Net.words(net.write("n3", 3, "r", "1", "key"))).contains("repeated=true");
    assertThat(net.stored("n3", "r")).containsExactly("1", "2");
  }

  /** Through n3, the later write is among the stalled attempt's answers, and the retry is not. */
  @ParameterizedTest
  @ValueSource(strings = {"n2", "n3"})
  void anAttemptThatStallsCannotOverwriteWhatFollowedItsRetry(String laterWriter) {
    net.put("n1", 3, "r", "0");
    net.block("RingSurvey", "RingHeads>n2", "RingStore>n3");
    Net.Gate gate = net.hold("n1", "RingHeads");
    var stalled = writeUntilHeldAt(gate);
    assertThat(net.write("n2", 2, "r", "1", "key")).isInstanceOf(Outcome.Written.class);
    net.put(laterWriter, 2, "r", "2");

    gate.opened().complete(null);
    stalled.join();

    net.block("RingSurvey");
    assertThat(net.get("n1", 3, "r")).isEqualTo("2");
  }

  @Test
  void anAttemptThatStartsAgainOnANewRingStaysBelowItsRetry() {
    net.put("n1", 3, "r", "0");
    net.block("RingSurvey", "RingHeads>n2", "RingStore");
    Net.Gate gate = net.hold("n1", "RingHeads");
    var stalled = writeUntilHeldAt(gate);
    Outcome.Written retry = (Outcome.Written) net.write("n2", 1, "r", "1", "key");
    net.join("n4");
    net.step();

    gate.opened().complete(null);
    stalled.join();

    assertThat(net.stored("n1", "r")).containsExactly("0", "1");
    net.block();
    eventually().until(() -> net.local("n4").unfilled() == 0);
    Outcome.Found read = (Outcome.Found) net.run("n1", 3, 0, CellOp.get(net.key("r")));
    assertThat(read.cell().version()).isEqualTo(retry.version());
  }

  @Test
  void aWriteThatMayHaveOutlivedItsReceiptIsRefused() {
    net.put("n1", 3, "r", "0");
    CellOp late = CellOp.put(net.key("r"), Bytes.utf8("1"), Condition.NONE);
    assertThatThrownBy(() -> net.run("n1", 2, 2, late, Instant.now().minusSeconds(300)))
        .hasMessageContaining("over 30 s");
    assertThat(net.get("n1", 3, "r")).isEqualTo("0");
  }

  @Test
  void attemptsThatMissEachOtherEndAsOneVersion() {
    net.isolate("n1");
    net.write("n1", 1, "r", "1", "key");
    net.write("n2", 2, "r", "1", "key");
    net.isolate();
    eventually()
        .untilAsserted(() ->
            assertThat(
                    Stream.of("n1", "n2", "n3")
                        .map(node ->
                            net.ring(node)
                                .cells()
                                .with(1, 0)
                                .versions(net.datastore(), null)
                                .cells())
                        .distinct())
                .singleElement()
                .satisfies(cells -> assertThat(cells).hasSize(1)));
  }

  @Test
  void aWildClockNeitherPinsACellNorExpiresIt() {
    net.restartWithClock("n3", Duration.ofDays(3650));
    long wild = net.put("n3", 3, "r", "1");
    assertThat(wild)
        .isLessThanOrEqualTo(net.put("n1", 3, "other", "1") + NodeClock.TOLERANCE_MICROS);
    net.run(
        "n1",
        0,
        3,
        new CellOp(
            CellOp.Kind.PUT,
            net.key("brief"),
            Bytes.utf8("1"),
            Condition.NONE,
            0,
            3_600_000_000L,
            null));
    assertThat(net.get("n3", 2, "brief")).isEqualTo("1");

    net.isolate("n3");
    net.restartWithClock("n3", Duration.ofDays(3650));
    net.put("n3", 1, "r", "2");
    net.isolate();
    net.put("n1", 3, "r", "3");
    assertThat(net.get("n2", 3, "r")).isEqualTo("3");
  }

  @Test
  void writesThatWaitShareACommit() {
    net.isolate("n1");
    net.put("n1", 1, "first", "1");
    long before = net.commits("n1");
    try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      IntStream.range(0, 200)
          .mapToObj(i -> CompletableFuture.runAsync(() -> net.put("n1", 1, "r" + i, "1"), threads))
          .toList()
          .forEach(CompletableFuture::join);
    }
    assertThat(net.local("n1").versions()).isEqualTo(201);
    assertThat(net.commits("n1") - before).isLessThan(200);
  }

  @Test
  void versionsComeOutAndGoBackInWithTheirStamps() {
    List<CellVersion> given =
        IntStream.range(0, 2300)
            .mapToObj(i ->
                ReplicatedVersion.shown(
                    ReplicatedVersion.version(
                        net.key("r" + i % 2),
                        0,
                        1000 + i,
                        new Lifetime(i % 7, Lifetime.Source.ofCode(i % 3)),
                        i % 5 == 0 ? null : Bytes.utf8("" + i))))
            .toList();
    net.ring("n1").cells().restore(net.datastore(), given);
    List<CellVersion> found = net.versions("n3").stream().map(cell -> cell.filedUnder(0)).toList();
    assertThat(found)
        .isEqualTo(given.stream().sorted(Comparator.comparing(LeaderlessCells.Mark::of)).toList());
  }

  @Test
  void whatFormat1HadHiddenStaysHiddenAfterARestore() {
    Lifetime past = new Lifetime(5000, Lifetime.Source.UNRECORDED);
    LeaderlessCells cells = net.ring("n1").cells();
    cells.restore(
        net.datastore(),
        List.of(
            ReplicatedVersion.version(net.key("r"), 0, 1000, Lifetime.ENDLESS, Bytes.utf8("1")),
            ReplicatedVersion.version(net.key("r"), 0, 2000, past, Bytes.utf8("2"))));
    net.put("n1", 2, "r", "3");

    assertThat(net.history("n2", "r")).containsExactly("3");
    assertThat(cells.version(net.datastore(), net.key("r"), 1000, 0, ReadConsistency.STRONG))
        .isEqualTo(Outcome.ABSENT);
    assertThat(
            cells
                .scan(net.datastore(), KeyRange.ALL, false, 1500, 9, ReadConsistency.STRONG)
                .cells())
        .isEmpty();
  }

  /** Starts n1's attempt at the write with the id "key". */
  private CompletableFuture<Outcome> writeUntilHeldAt(Net.Gate gate) {
    var stalled =
        CompletableFuture.supplyAsync(
            () -> net.write("n1", 2, "r", "1", "key"), Thread::startVirtualThread);
    gate.reached().join();
    return stalled;
  }

  /** The coordinator restarts, and so forgets its hint. */
  private void missWrite(String node, String row, String body) {
    net.isolate(node);
    net.put("n1", 2, row, body);
    net.stop("n1");
    net.start("n1");
    net.isolate();
  }
}
