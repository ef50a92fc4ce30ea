package dev.cellar.leaderless;

import static dev.cellar.testkit.Cluster.eventually;
import static dev.cellar.testkit.Http.cell;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.node.NodeOptions;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.testkit.Rings;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * The API on three replicas, each in another kind of database where there is one, and a gateway.
 */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class LeaderlessApiTest {
  private static LocalCluster cluster;
  private static List<String> nodes;
  private static Http http;
  private static Http gateway;

  @BeforeAll
  static void start() {
    cluster = LocalCluster.of(1);
    for (DatabaseServer.Engine engine : DatabaseServer.engines()) {
      cluster.add(options -> options.withDatabase(DatabaseServer.shared(engine).newDatabaseUrl()));
    }
    while (cluster.addresses().size() < 3) {
      cluster.add();
    }
    nodes = cluster.addresses();
    http = cluster.http();
    gateway = cluster.http(cluster.add(NodeOptions::asGateway));
    cluster.awaitHealthy(1);
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @Test
  void settingsHaveDefaultsAndOnlyRAndWChange() {
    JsonNode made =
        http.put("/v1/datastores/defaults", "{\"mode\":\"leaderless\"}").expect(201).json();
    assertThat(
            Stream.of("mode", "n", "r", "w", "partitions", "splitSize")
                .map(name -> made.path(name).asText()))
        .containsExactly("leaderless", "3", "2", "2", "256", "off");
    http.put("/v1/datastores/defaults", "{\"mode\":\"leaderless\",\"w\":2}").expect(200);
    http.put("/v1/datastores/defaults", "{}").problem(409, "datastore-exists");
    assertThat(http.patch("/v1/datastores/defaults", "{\"w\":1}").ok().json().path("w").asInt())
        .isEqualTo(1);
    assertThat(http.patch("/v1/datastores/defaults", "{\"w\":null}").ok().json().path("w").asInt())
        .isEqualTo(2);
    assertThat(http.patch("/v1/datastores/defaults", "{\"n\":2}").problem(400, "bad-request"))
        .contains("n is fixed");
    assertThat(
            http.patch("/v1/datastores/defaults", "{\"mode\":\"leader\"}")
                .problem(400, "bad-request"))
        .contains("mode is fixed");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          {"mode":"leaderless","r":4}                   | r=4 is impossible with n=3
          {"mode":"leaderless","n":2,"w":3}             | w=3 is impossible with n=2
          {"mode":"leaderless","w":0}                   | w must be a whole number from 1
          {"mode":"leaderless","n":5}                   | n=5 is impossible on a cluster of 3
          {"n":3}                                       | n is for leaderless datastores
          {"mode":"leaderless","partitioning":"lookup"} | leader mode
          {"mode":"leaderless","splitSize":"1GiB"}      | leader mode
          """)
  void impossibleSettingsAreRefused(String settings, String reason) {
    assertThat(http.put("/v1/datastores/impossible", settings).expect(400).text()).contains(reason);
    http.get("/v1/datastores/impossible").expect(404);
  }

  @Test
  void whatNeedsOneOrderIsRefusedAndWritesNothing() {
    create("ordered", "");
    String path = cell("ordered", "r", "c");
    String put = "{\"op\":\"put\",\"row\":\"r\",\"column\":\"c\",\"body\":1}";
    for (Http.Reply reply :
        List.of(
            http.put(path, "1", "If-None-Match", "*"),
            http.put(path, "1", "If-Match", "*"),
            http.put(path + "?version=1", "1"),
            http.patch(path, "{}"),
            http.post("/v1/datastores/ordered/split", ""),
            http.post(
                "/v1/datastores/ordered/batch", "{\"atomic\":true,\"operations\":[" + put + "]}"),
            http.post(
                "/v1/datastores/ordered/batch",
                "{\"operations\":[" + put + "," + put.replace("put", "patch") + "]}"))) {
      assertThat(reply.problem(400, "unsupported")).contains("leader mode");
    }
    assertThat(http.put(path + "?w=4", "1").problem(400, "bad-request"))
        .contains("w=4 is impossible");
    http.get(path + "?r=3").problem(404, "cell-not-found");
    cluster.create("led", "{}");
    assertThat(http.get(cell("led", "r", "c") + "?r=1").problem(400, "unsupported"))
        .contains("leaderless");
  }

  @Test
  void aLaterWriteWinsWhicheverNodeTakesIt() {
    create("turns", "");
    String path = cell("turns", "r", "c");
    List<Long> versions = new ArrayList<>();
    for (int i = 0; i < 24; i++) {
      versions.add(
          cluster
              .http(cluster.addresses().get(i % 4))
              .put(path, " " + i)
              .ok()
              .json()
              .path("version")
              .asLong());
      assertThat(cluster.http(cluster.addresses().get((i + 1) % 4)).get(path).ok().text())
          .isEqualTo(" " + i);
    }
    assertThat(versions).isSorted().doesNotHaveDuplicates().allMatch(version -> version < 1L << 53);
    List<JsonNode> history = gateway.list(path + "/history?limit=5", "cells");
    assertThat(history).map(it -> it.path("version").asLong()).isEqualTo(versions.reversed());
    assertThat(http.get(path + "?version=" + versions.get(3)).ok().text()).isEqualTo(" 3");
    http.get(path + "?version=" + (versions.get(3) + 1)).expect(404);
    String asOf = "?asOf=" + Http.encode(history.get(1).path("time").asText());
    assertThat(http.get(path + asOf).ok().text()).isEqualTo(" 22");
    assertThat(bodies("/v1/datastores/turns/rows" + asOf)).containsExactly("22");
    gateway.delete(path + "?w=3").ok();
    http.get(path).problem(404, "cell-not-found");
    eventually().untilAsserted(() -> http.delete(path).problem(404, "cell-not-found"));
  }

  @Test
  void aRetryNeitherOverwritesANewerWriteNorDoublesHistory() {
    create("retried", "");
    String path = cell("retried", "r", "c");
    JsonNode first = http.put(path, "1", "Idempotency-Key", "k").ok().json();
    http.put(path, "2").ok();
    for (String address : cluster.addresses()) {
      JsonNode again = cluster.http(address).put(path, "1", "Idempotency-Key", "k").ok().json();
      assertThat(again.path("version")).isEqualTo(first.path("version"));
      assertThat(again.path("repeated").asBoolean()).isTrue();
    }
    http.put(path, "3", "Idempotency-Key", "k").problem(409, "idempotency-conflict");
    assertThat(bodies(path + "/history")).containsExactly("2", "1");

    String raced = cell("retried", "raced", "c");
    try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      IntStream.range(0, 12)
          .mapToObj(i ->
              CompletableFuture.runAsync(
                  () ->
                      cluster
                          .http(nodes.get(i % 3))
                          .put(raced + "?w=3", "7", "Idempotency-Key", "k")
                          .ok(),
                  threads))
          .toList()
          .forEach(CompletableFuture::join);
    }
    assertThat(bodies(raced + "/history?r=3")).containsExactly("7");
  }

  @Test
  void aVersionExpiresAloneAndUncoversNoOlderOne() {
    create("brief", "");
    String path = cell("brief", "r", "c");
    long old = http.put(path, "1").ok().json().path("version").asLong();
    String then =
        "?asOf=" + Http.encode(http.get(path + "/history").ok().json().findValue("time").asText());
    long brief = 0;
    for (int i = 0; i < 4; i++) {
      brief = http.put(path + "?ttl=200ms", "2").ok().json().path("version").asLong();
    }
    eventually().untilAsserted(() -> http.get(path).expect(404));

    String later = "?asOf=" + Http.encode(Instant.now().toString());
    http.get(path + "?version=" + brief).expect(404);
    http.get(path + later).expect(404);
    assertThat(bodies("/v1/datastores/brief/rows")).isEmpty();
    assertThat(bodies("/v1/datastores/brief/rows" + later)).isEmpty();

    assertThat(http.get(path + "?version=" + old).ok().text()).isEqualTo("1");
    assertThat(http.get(path + then).ok().text()).isEqualTo("1");
    assertThat(bodies("/v1/datastores/brief/rows" + then)).containsExactly("1");
    http.put(path, "3").ok();
    assertThat(bodies(path + "/history?limit=1")).containsExactly("3", "1");
  }

  @Test
  void aGetAfterAPutInOneBatchHasTheStoredExpiry() {
    create("expiring", ",\"ttl\":\"1h\"");
    String get = "{\"op\":\"get\",\"row\":\"r\",\"column\":\"c\"}";
    String put = "{\"op\":\"put\",\"row\":\"r\",\"column\":\"c\",\"body\":1}";
    JsonNode results =
        gateway
            .post("/v1/datastores/expiring/batch", "{\"operations\":[" + put + "," + get + "]}")
            .ok()
            .json();

    JsonNode stored = http.get(cell("expiring", "r", "c") + "/history").ok().json();
    assertThat(results.findValuesAsText("expires"))
        .isNotEmpty()
        .containsOnly(stored.findValue("expires").asText());
  }

  @Test
  void aRowIsErasedFromEveryDatabase() {
    create("erased", "");
    for (String column : List.of("a", "a", "b")) {
      http.put(cell("erased", "r", column) + "?w=3", "1").ok();
    }
    http.put(cell("erased", "r2", "a") + "?w=3", "2").ok();

    String erase = "/v1/datastores/erased/rows/r/erase";
    assertThat(gateway.post(erase, "").ok().json().path("versions").asInt()).isEqualTo(3);
    for (String address : nodes) {
      assertThat(new Rings(cluster, "erased").stored(address)).noneMatch(it -> it.endsWith("=1"));
    }
    assertThat(bodies("/v1/datastores/erased/rows")).containsExactly("2");
    assertThat(http.post(erase, "", "Cellar-Request-Id", "x").ok().json().path("versions").asInt())
        .isZero();
    http.put(cell("erased", "r", "a"), "3").ok();
    gateway.post(erase, "", "Cellar-Request-Id", "x").ok(); // A delayed attempt.
    assertThat(bodies(cell("erased", "r", "a") + "/history")).containsExactly("3");

    http.post(erase, "", "Idempotency-Key", "k").ok();
    http.put(cell("erased", "r", "a"), "4").ok();
    gateway.post(erase, "", "Idempotency-Key", "k", "Cellar-Request-Id", "y").ok();
    assertThat(bodies(cell("erased", "r", "a") + "/history")).containsExactly("4");
  }

  @Test
  void aBatchRunsOneCellsOperationsInOrder() {
    create("batched", "");
    String operations =
        Stream.of("get", "put\",\"body\":\"a", "get", "put\",\"body\":\"b", "get", "delete", "get")
            .map(op -> "{\"row\":\"r\",\"column\":\"c\",\"op\":\"" + op + "\"}")
            .collect(Collectors.joining(","));
    JsonNode results =
        gateway
            .post("/v1/datastores/batched/batch?w=3&r=1", "{\"operations\":[" + operations + "]}")
            .ok()
            .json();
    assertThat(results.findValuesAsText("status"))
        .containsExactly("404", "200", "200", "200", "200", "200", "404");
    assertThat(results.findValuesAsText("body")).containsExactly("a", "b");
    assertThat(bodies(cell("batched", "r", "c") + "/history")).containsExactly("", "b", "a");
  }

  @Test
  void scansPageThroughEveryLiveCellOnce() {
    for (String partitioning : List.of("hash", "range")) {
      create(partitioning, ",\"partitioning\":\"" + partitioning + "\"");
      new Rings(cluster, partitioning).load(http, "k", 300);
      http.delete(cell(partitioning, "k17", "c")).ok();
      assertThat(bodies("/v1/datastores/" + partitioning + "/rows?limit=70"))
          .containsExactlyInAnyOrderElementsOf(
              IntStream.range(0, 300).filter(i -> i != 17).mapToObj(Integer::toString).toList());
    }
    assertThat(bodies("/v1/datastores/range/rows?from=k169&to=k171&limit=1"))
        .containsExactly("169", "170");
    assertThat(gateway.get("/v1/datastores/range").ok().json().path("bytes").asLong()).isPositive();
    Cluster.eventually()
        .until(() -> cluster.statusOf(nodes.getFirst()).path("leaderlessBytes").asLong() > 0);
  }

  @Test
  void largeBodiesReachEveryDatabaseAndComeBackWhole() {
    create("large", "");
    String big = "\"" + "é".repeat(2_600_000) + "\"";
    String medium = "\"" + "m".repeat(20_000) + "\"";
    gateway.put(cell("large", "r", "a") + "?w=3", big).ok();
    http.put(cell("large", "r", "b") + "?w=3", medium).ok();
    for (String address : nodes) {
      assertThat(
              cluster.http(address).get(cell("large", "r", "a") + "?r=1").ok().text().equals(big))
          .isTrue();
    }
    assertThat(bodies("/v1/datastores/large/rows/r"))
        .map(String::length)
        .containsExactly(2_600_000, 20_000);
  }

  @Test
  void aDroppedDatastoreLeavesNothingUnderItsName() {
    create("again", "");
    http.put(cell("again", "r", "c"), "1").ok();
    http.delete("/v1/datastores/again").ok();
    cluster.http(nodes.get(2)).get(cell("again", "r", "c")).problem(404, "datastore-not-found");
    create("again", "");
    cluster.http(nodes.get(1)).get(cell("again", "r", "c") + "?r=3").problem(404, "cell-not-found");
  }

  @Test
  @Order(Integer.MAX_VALUE)
  void aDatabaseThatIsEmptiedUnderARunningNodeFillsAgain() {
    assumeFalse(DatabaseServer.engines().isEmpty(), "SQLite cannot be emptied while in use");
    create("refilled", "");
    http.put(cell("refilled", "r", "c") + "?w=3", "1").ok();
    DatabaseServer.shared(DatabaseServer.engines().getFirst())
        .empty(cluster.options(nodes.get(1)).database());
    eventually()
        .untilAsserted(() -> {
          cluster.http(nodes.get(1)).get(cell("refilled", "r", "c") + "?r=3").ok();
        });
    assertThat(new Rings(cluster, "refilled").stored(nodes.get(1))).containsExactly("r/c=1");
  }

  private static void create(String name, String more) {
    cluster.create(name, "{\"mode\":\"leaderless\"" + more + "}");
    new Rings(cluster, name).awaitSettledOn(nodes);
  }

  private static List<String> bodies(String path) {
    return gateway.list(path, "cells").stream().map(cell -> cell.path("body").asText()).toList();
  }
}
