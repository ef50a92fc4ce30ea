package dev.cellar.audit;

import static dev.cellar.testkit.Cluster.eventually;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.api.admin.ClusterEvent;
import dev.cellar.auth.ApiTokens;
import dev.cellar.client.CellarClient;
import dev.cellar.client.EventQuery;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.testkit.Operator;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Two shards of one node each. The first node is the catalog's only voter. */
class EventsTest {
  private static LocalCluster cluster;
  private static Operator operator;
  private static CellarClient client;

  @BeforeAll
  static void start() {
    cluster = LocalCluster.unreplicated(2);
    operator = new Operator(cluster);
    client = CellarClient.connect(cluster.url());
  }

  @AfterAll
  static void stop() {
    client.close();
    cluster.close();
  }

  @Test
  void commandsAreListedInWordsAndFiltered(@TempDir Path folder) {
    Http http = cluster.http();
    cluster.create("trips", "{\"partitions\":1}");
    cluster.create("trips2", "{\"partitions\":1}");
    http.patch("/v1/datastores/trips", "{\"ttl\":\"1d\"}").ok();
    http.put("/v1/datastores/trips/groups/g", "{\"from\":\"start\"}").ok();
    http.delete("/v1/datastores/trips/indexes/none").problem(404, "index-not-found");
    operator.run("backup", folder.resolve("b").toString());
    http.delete("/v1/datastores/trips").ok();
    operator.run("restore", folder.resolve("b").toString(), "--datastore=trips");
    assertThat(events(EventQuery.ALL.kinds("backup")))
        .map(it -> String.join(" | ", it.actor(), it.target(), it.outcome(), it.detail()))
        .containsExactly("(anonymous) | cluster | done | begin a backup");

    EventQuery trips = EventQuery.ALL.target("datastores/trips");
    assertThat(events(trips))
        .map(it -> String.join(" | ", it.kind(), it.outcome(), it.detail()))
        .containsExactly(
            "restore | done | restore datastore trips",
            "drop | done | drop datastore trips",
            "drop | failed | drop index none of datastore trips",
            "create | done | create group g of datastore trips {\"from\":\"start\"}",
            "settings | done | change datastore trips {\"ttl\":\"1d\"}",
            "create | done | create datastore trips {\"partitions\":1}");
    assertThat(events(trips))
        .map(it -> it.actor() + it.address())
        .containsOnly("(anonymous)127.0.0.1");
    assertThat(events(trips.kinds("drop", "restore"))).isEqualTo(events(trips).subList(0, 3));
    assertThat(events(trips.except("drop", "restore"))).isEqualTo(events(trips).subList(3, 6));
    String dropped = events(trips).get(1).time();
    assertThat(events(trips.since(dropped))).isEqualTo(events(trips).subList(0, 2));
    assertThat(events(trips.since("1h").until(dropped))).isEqualTo(events(trips).subList(2, 6));
    assertThat(events(EventQuery.ALL.kinds("join")))
        .singleElement()
        .matches(it -> it.actor() == null);
    assertThat(operator.run("events", "--kind=restore").lines())
        .hasSize(2)
        .last()
        .asString()
        .containsPattern("restore +\\(anonymous\\) +done +restore datastore trips");
  }

  @Test
  void anErasureNeedsNoCatalogAndItsEventKeepsNoKey() throws IOException {
    String row = "asha@example.com";
    cluster.create("people", "{\"partitions\":1}");
    operator.run("pin", "people", row, "s2");
    operator.awaitPinned("people", "s2");
    String voter = operator.catalogLeader();
    String other = cluster.others(voter).getFirst();
    cluster.http(other).put(Http.cell("people", row, "c"), "1").ok();

    cluster.stop(voter);
    cluster.http(other).post("/v1/datastores/people/rows/" + row + "/erase", "").ok();
    cluster.start(voter);

    // The node that was down gets the event, and then is its only source.
    try (EventStore copy =
        new EventStore(cluster.options(voter).data().resolve("raft/events.db"))) {
      eventually()
          .until(() ->
              copy.after(0, 1000).events().stream()
                  .anyMatch(
                      it -> it.kind().equals("erase") && it.result() == AuditEvent.Result.DONE));
    }
    cluster.stop(other);
    assertThat(events(EventQuery.ALL.key(row)))
        .map(ClusterEvent::detail)
        .containsExactly(
            "erase a row of datastore people", "pin a key of datastore people {\"shard\":\"s2\"}");
    assertThat(events(EventQuery.ALL.key("another"))).isEmpty();
    assertThat(events(EventQuery.ALL).toString()).doesNotContain("asha");
    assertThat(
            Files.readString(cluster.options(other).data().resolve("raft/events.db"), ISO_8859_1))
        .contains("erase a row")
        .doesNotContain("asha");
    cluster.start(other);
    cluster.awaitHealthy(2);
  }

  @Test
  void aFilterThatCanMatchNothingIsRefused() {
    Http http = cluster.http();
    for (String query : List.of("kind=erased", "kind=drop,erased", "except=erased")) {
      assertThat(http.get("/v1/events?" + query).problem(400, "bad-request"))
          .contains("'erased'", "drop, erase,", "node-silent");
    }
    for (String target : List.of("trips", "datastore/trips", "datastores/trips/", "queues/a/b")) {
      assertThat(http.get("/v1/events?target=" + target).problem(400, "bad-request"))
          .contains("datastores/NAME", "'" + target + "'");
    }
    assertThat(http.get("/v1/events?since=2028-01-01").problem(400, "bad-request"))
        .contains("a duration", "RFC 3339");
    assertThat(events(EventQuery.ALL.kinds("abort-move").target("datastores/none/groups/g")))
        .isEmpty();
  }

  @Test
  void aRowKeyFindsTheErasureOfItsShardKeyEvenAfterADrop() {
    Http http = cluster.http();
    cluster.create("riders", "{\"partitions\":1,\"shardKeyDelimiter\":\"|\"}");
    http.post("/v1/datastores/riders/keys/ann/erase", "").ok();
    http.post("/v1/datastores/riders/rows/bob/erase", "").ok();
    http.delete("/v1/datastores/riders").ok();
    for (String erased : List.of("ann", "ann|", "ann|2", "ann|2|x")) {
      assertThat(events(EventQuery.ALL.key(erased)))
          .map(ClusterEvent::detail)
          .containsExactly("erase a key of datastore riders");
    }
    for (String kept : List.of("an", "anna|2", "ann/2", "bob|2")) {
      assertThat(events(EventQuery.ALL.key(kept))).isEmpty();
    }
  }

  @Test
  void anEventHoldsNoSecretAndNoLineBreak() {
    cluster.http().delete("/v1/tokens/" + ApiTokens.newSecret()).expect(404);
    cluster.http().delete("/v1/tokens/a%0Ab%E2%80%A8c").expect(400);
    assertThat(events(EventQuery.ALL.target("tokens")))
        .map(ClusterEvent::detail)
        .containsExactly("revoke token a?b?c", "revoke token (a secret)");
  }

  @Test
  void whatCannotBeRecordedIsNotDone() throws IOException {
    try (LocalCluster alone = LocalCluster.of(1)) {
      Path obstacle = alone.options(alone.addresses().getFirst()).data().resolve("raft/events.db");
      Files.createDirectory(obstacle);
      assertThat(alone.http().put("/v1/datastores/d", "{}").problem(503, "unavailable"))
          .contains("events.db");
      alone.http().get("/v1/datastores/d").expect(404);
      Files.delete(obstacle);
      alone.http().put("/v1/datastores/d", "{}").expect(201);
    }
  }

  @Test
  void aDamagedFileStopsNeitherAStartNorAnUrgentCommand() throws IOException {
    try (LocalCluster alone = LocalCluster.of(1)) {
      String node = alone.addresses().getFirst();
      alone.stop(node);
      Files.writeString(alone.options(node).data().resolve("raft/events.db"), "torn".repeat(2000));
      alone.start(node);
      Http http = alone.http();
      eventually().untilAsserted(() -> http.get("/v1/settings").ok());
      assertThat(http.put("/v1/datastores/d", "{}").problem(503, "unavailable"))
          .contains("events.db");
      // Each reaches its own handler, which finds nothing of that name.
      http.post("/v1/shards/s9/recovery", "").expect(404);
      http.put("/v1/nodes/n9/drain", "").expect(404);
      http.delete("/v1/tokens/leaked").expect(404);
    }
  }

  /** Small pages, so that every listing crosses some. */
  private static List<ClusterEvent> events(EventQuery query) {
    return client.admin().events(query, 2).stream().toList();
  }
}
