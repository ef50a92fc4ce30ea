package dev.cellar.acceptance;

import static dev.cellar.testkit.Cluster.eventually;
import static dev.cellar.testkit.Http.cell;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.ProcessCluster;
import dev.cellar.testkit.RawRequest;
import dev.cellar.testkit.Workload;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** One shard of three processes, which are killed and frozen. */
@ExtendWith(ProcessCluster.LogsOnFailure.class)
class FailoverTest {
  private static ProcessCluster cluster;

  @BeforeAll
  static void start() {
    cluster = new ProcessCluster();
    cluster.add(3);
    cluster.create("d", "{}");
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @BeforeEach
  void heal() {
    cluster.revive();
    cluster.awaitHealthy(1);
    eventually().until(() -> cluster.status().at("/catalog/voters").asInt() == 3);
  }

  @Test
  void writesResumeSoonAfterTheLeaderIsKilledAndNoneIsLostOrRepeated() {
    List<Duration> pauses = new ArrayList<>();
    try (Workload load = Workload.start(cluster, "failover")) {
      for (int round = 0; round < 3; round++) {
        heal();
        load.awaitProgress();
        cluster.kill(cluster.leader());
        pauses.add(load.awaitNextWrite());
        System.out.println("Writes resumed after " + pauses.getLast().toMillis() + " ms");
      }
      load.awaitProgress();
      assertThat(load.finishAndVerify()).isEmpty();
    }
    assertThat(pauses.stream().sorted().toList().get(1))
        .as("the median of %s", pauses)
        .isLessThan(Duration.ofSeconds(3));
  }

  /** Each answer has the counter after its own increment, so no two may be alike. */
  @Test
  void incrementsThroughTheLeadersDeathAddUpExactly() throws Exception {
    String path = cell("d", "counter", "c");
    String leader = cluster.leader();
    List<Http> doors = new ArrayList<>(List.of(cluster.http(leader)));
    cluster.others(leader).forEach(address -> doors.add(cluster.http(address)));
    Queue<Integer> counts = new ConcurrentLinkedQueue<>();
    AtomicBoolean stop = new AtomicBoolean();
    List<Future<?>> callers = new ArrayList<>();
    try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
      try {
        for (int i = 0; i < 16; i++) {
          int caller = i;
          callers.add(
              threads.submit(() -> {
                for (int serial = 0; !stop.get(); serial++) {
                  counts.add(increment(doors, caller, path, caller + "-" + serial));
                }
              }));
        }
        eventually().until(() -> counts.size() >= 100);
        cluster.kill(leader);
        int before = counts.size();
        eventually().until(() -> counts.size() >= before + 100);
      } finally {
        stop.set(true);
      }
    }
    for (Future<?> caller : callers) {
      caller.get();
    }
    assertThat(counts.stream().sorted())
        .containsExactlyElementsOf(IntStream.rangeClosed(1, counts.size()).boxed().toList());
    assertThat(doors.getLast().get(path).ok().json().get("n").asInt()).isEqualTo(counts.size());
  }

  /** Tries one node after another under the same key, as a program without the client would. */
  private static int increment(List<Http> doors, int firstDoor, String path, String key) {
    String[] headers = {
      "Content-Type",
      "application/json-patch+json",
      "Prefer",
      "return=representation",
      "Idempotency-Key",
      key
    };
    for (int attempt = 0; attempt < 30; attempt++) {
      Http door = doors.get((firstDoor + attempt) % doors.size());
      try {
        Http.Reply reply =
            door.patch(path, "[{\"op\":\"incr\",\"path\":\"/n\",\"value\":1}]", headers);
        if (reply.status() != 503) {
          return reply.ok().json().requiredAt("/body/n").asInt();
        }
      } catch (UncheckedIOException _) {
        // That node is the dead one.
      }
    }
    throw new AssertionError("no node took the increment " + key);
  }

  @Test
  void nothingIsLostOrRepeatedWhenEveryNodeIsKilledAtOnce() {
    try (Workload load = Workload.start(cluster, "blackout")) {
      load.awaitProgress();
      cluster.kill(cluster.addresses());
      cluster.revive();
      load.awaitProgress();
      load.finishAndVerify();
    }
  }

  @Test
  void aTerminatedLeaderEndsCleanlyAndClientsSeeNoError() {
    try (Workload load = Workload.start(cluster, "handover")) {
      load.awaitProgress();
      String leader = cluster.leader();
      cluster.stop(leader);
      assertThat(cluster.process(leader).log()).endsWith("Stopped.\n");
      load.awaitProgress();
      assertThat(load.finishAndVerify()).isEmpty();
      Cluster.eventually()
          .untilAsserted(() -> {
            String successor = cluster.statusOf(cluster.leader()).path("id").asText();
            assertThat(cluster.http().get("/v1/events").ok().json().findValuesAsText("detail"))
                .filteredOn(it -> it.endsWith(" now leads s1"))
                .first()
                .isEqualTo(successor + " now leads s1");
          });
    }
  }

  @Test
  void messagesThatComeDueAsTheLeaderDiesAppearOnce() {
    String queue = "/v1/queues/due";
    String leader = cluster.leader();
    Http http = cluster.http(cluster.others(leader).getFirst());
    http.put(queue, "{\"partitions\":1}").expect(201);

    List<Integer> numbers = IntStream.range(0, 100).boxed().toList();
    String sends =
        numbers.stream()
            .map(it ->
                "{\"op\":\"send\",\"queue\":\"due\",\"delay\":\"%dms\",\"body\":%d}"
                    .formatted(1 + 20 * it, it))
            .collect(Collectors.joining(","));
    http.post("/v1/transactions", "{\"operations\":[" + sends + "]}").ok();
    Cluster.eventually().until(() -> http.get(queue).ok().json().get("depth").asInt() > 0);
    cluster.kill(leader);

    Cluster.eventually().until(() -> http.get(queue).json().path("delayed").asInt(-1) == 0);
    JsonNode batch = http.post(queue + "/poll", "{\"max\":1000,\"wait\":\"60s\"}").ok().json();
    assertThat(batch.get("changes")).map(it -> it.get("body").asInt()).isEqualTo(numbers);
    http.delete(queue).expect(204);
  }

  @Test
  void aThawedLeaderNeverServesAStaleStrongRead() throws IOException {
    String path = cell("d", "thawed", "c");
    String leader = cluster.leader();
    cluster.http(leader).put(path, "\"old\"").ok();
    assertThat(cluster.http(leader).get(path).ok().text()).isEqualTo("\"old\"");

    cluster.freeze(leader);
    Http successor = cluster.http(cluster.leader());
    String etag = successor.put(path, "\"new\"").ok().header("ETag");

    // These wait in its sockets, so it meets them before it can have heard of its successor.
    List<RawRequest> waiting = new ArrayList<>();
    for (int i = 0; i < 20; i++) {
      waiting.add(new RawRequest(leader, "GET " + path, ""));
    }
    try (RawRequest write = new RawRequest(leader, "PUT " + path, "\"new\"", "If-Match: " + etag)) {
      cluster.thaw(leader);
      for (RawRequest read : waiting) {
        try (read) {
          assertThat(read.reply()).startsWith("HTTP/1.1 200").endsWith("\"new\"");
        }
      }
      assertThat(write.reply())
          .as("a refusal would rest on stale state")
          .startsWith("HTTP/1.1 200");
    }
  }

  /** Ratis's own ReadIndex would answer here until the leader stepped down, 2 s later. */
  @Test
  void aLeaderWithoutFollowersRefusesStrongReadsOnceItsLeaseIsOver() throws InterruptedException {
    String path = cell("d", "lease", "c");
    Http leader = cluster.http(cluster.leader());
    leader.put(path, "1").ok();
    leader.get(path).ok();

    cluster.others(leader.address()).forEach(cluster::freeze);
    Thread.sleep(
        750); // The lease lasts under 500 ms, and nothing shows its end but the read itself.
    leader.get(path).problem(503, "unavailable");
    assertThat(leader.get(path + "?consistency=stale").ok().text()).isEqualTo("1");
  }

  @Test
  void aConditionalPutResentAfterAFailoverGetsItsFirstSuccess() throws IOException {
    String path = cell("d", "resent", "c");
    String leader = cluster.leader();
    Http other = cluster.http(cluster.others(leader).getFirst());
    try (var _ =
        new RawRequest(
            leader, "PUT " + path, "1", "If-None-Match: *", "Idempotency-Key: order-7")) {
      eventually().untilAsserted(() -> other.get(path).ok());
    }
    String etag = other.get(path).ok().header("ETag");
    cluster.kill(leader);
    cluster.leader();

    String[] headers = {"If-None-Match", "*", "Idempotency-Key", "order-7"};
    Http.Reply resent = other.put(path, "1", headers).ok();
    assertThat(resent.header("ETag")).isEqualTo(etag);
    assertThat(resent.json().get("version").asInt()).isOne();
    other.put(path, "2", headers).problem(409, "idempotency-conflict");
    assertThat(other.list(path + "/history", "cells"))
        .map(entry -> entry.get("body"))
        .map(JsonNode::asInt)
        .containsExactly(1);
  }

  /**
   * Only the leader and one follower hold a write; that follower then forgets everything. Were it
   * to vote as its old self, it would elect the third node, which never saw the write.
   */
  @Test
  void aNodeWithAnEmptiedDataDirectoryNeverVotesAsItsOldSelf() {
    String path = cell("d", "forgotten", "c");
    String leader = cluster.leader();
    String forgetful = cluster.others(leader).getFirst();
    String behind = cluster.others(leader).getLast();
    String oldId = cluster.statusOf(forgetful).get("id").asText();
    cluster.kill(behind);
    eventually()
        .untilAsserted(() -> cluster.http(leader).put(path, "1", "Idempotency-Key", "k").ok());
    cluster.kill(leader, forgetful);
    cluster.wipe(forgetful);

    cluster.startWithoutWaiting(forgetful);
    cluster.start(behind);
    cluster.http(behind).get(path).problem(503, "unavailable");

    cluster.start(leader);
    heal();
    assertThat(cluster.statusOf(forgetful).get("id").asText()).isNotEqualTo(oldId);

    // Its new self is a full voter: the shard now outlives either of the others.
    cluster.kill(cluster.leader().equals(behind) ? behind : leader);
    eventually()
        .untilAsserted(
            () -> assertThat(cluster.http(forgetful).get(path).ok().text()).isEqualTo("1"));
  }
}
