package dev.cellar.leaderless;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.leaderless.coordinator.ReadAnswers;
import dev.cellar.leaderless.ring.RingMember;
import dev.cellar.model.Outcome;
import dev.cellar.model.Quorum;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** At 3, 2, 2, nothing older overwrites an acknowledged write. */
class WriteOrderTest {
  private final Net net = new Net(3, Quorum.majorityOf(3));

  @AfterEach
  void stop() {
    net.close();
  }

  @Test
  void aRefillingReplicaDoesNotCountTowardsW() {
    net.block("RingSurvey");
    net.isolate("n3");
    net.put("n1", 2, "r", "1");
    net.restartEmptied("n1");
    net.isolate("n2");

    assertThat(Net.words(net.write("n3", 2, "r", "2", null)))
        .startsWith("unavailable: only 1 of 3 replicas answered, and w=2 needs 2")
        .contains("n1: it is catching up");
    assertThat(net.stored("n3", "r")).isEmpty();
  }

  @Test
  void aDatabaseThatLosesItsLastCommitAfterAKillIsNotTrusted() {
    net.put("n1", 3, "r", "1");
    net.block("RingSurvey");
    net.isolate("n3");
    net.killAndRewind("n1", () -> net.put("n1", 2, "r", "2"));
    net.isolate("n2");

    assertThat(net.get("n3", 2, "r")).contains("n1: it is catching up");
  }

  @Test
  void anAttemptThatStallsOnAFastClockStaysBelowWhatFollowsItsRetry() {
    net.block("RingSurvey", "RingGossip");
    net.restartWithClock("n1", Duration.ofMillis(1900));
    // With gossip shut off, no other node hears n1's clock.
    Net.Gate gate = net.hold("n1", "RingStore");
    var stalled = inBackground(() -> net.write("n1", 2, "r", "1", "key"));
    gate.reached().join();

    net.isolate("n1");
    assertThat(net.write("n2", 2, "r", "1", "key")).isInstanceOf(Outcome.Written.class);
    net.put("n3", 2, "r", "2");
    net.isolate();
    gate.opened().complete(null);
    stalled.join();

    assertThat(net.get("n2", 3, "r")).isEqualTo("2");
  }

  @Test
  void aDeleteThatWasToldAbsentNeverDeletesALaterPut() {
    eventually()
        .untilAsserted(() -> assertThat(net.get("n2", 3, "r")).startsWith("cell-not-found"));
    assertThat(net.write("n2", 3, "r", null, "key")).isEqualTo(Outcome.ABSENT);
    assertThat(net.stored("n2", "r")).isEmpty();
    net.put("n2", 2, "r", "1");

    assertThat(net.write("n1", 2, "r", null, "key")).isEqualTo(Outcome.ABSENT);
    assertThat(net.get("n1", 3, "r")).isEqualTo("1");
  }

  @Test
  void anAnswerFromBeforeAPurgeDoesNotCountBesideOneFromAfterIt() {
    RingMember stale = new RingMember("n1", "n1:1", "");
    RingMember purged = new RingMember("n2", "n2:1", "");
    RingMember sealed = new RingMember("n3", "n3:1", "");
    Map<RingMember, ReplicaMessages.History> answers =
        Map.of(stale, answer(10, 10), purged, answer(20, 20), sealed, answer(20, 10));

    assertThat(Stream.of(stale, purged, sealed).filter(ReadAnswers.whole(answers, 0)))
        .containsExactly(purged, sealed);
  }

  private static ReplicaMessages.History answer(long complete, long floor) {
    return new ReplicaMessages.History(
        Map.of(0, new ReplicaMessages.Reach(complete, floor)), List.of(), 0);
  }

  private static CompletableFuture<Outcome> inBackground(Supplier<Outcome> write) {
    return CompletableFuture.supplyAsync(write, Thread::startVirtualThread);
  }
}
