package dev.cellar.metrics;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.read.ListAppender;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.cellar.http.meters.RecentTraffic;
import dev.cellar.node.NodeOptions;
import dev.cellar.testkit.CommandResult;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.testkit.Parking;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.slf4j.LoggerFactory;

/** One shard of three and a gateway, with a group, a queue and an index that have work waiting. */
class MetricsTest {
  private static final Path DOCS = Path.of(System.getProperty("cellar.root"), "docs");
  private static final String CELL = "route=/v1/datastores/{datastore}/rows/{row}/{column}";
  private static final String BATCH =
      """
      {"operations":[{"op":"put","row":"x","column":"c","body":1},
        {"op":"put","row":"y","column":"c","body":1},
        {"op":"put","row":"x","column":"c","body":2,"ifAbsent":true},
        {"op":"get","row":"y","column":"c"}]}\
      """;
  private static final LocalCluster CLUSTER = new LocalCluster();

  private static Http gateway;

  @BeforeAll
  static void start() {
    CLUSTER.add(3);
    gateway = CLUSTER.http(CLUSTER.add(NodeOptions::asGateway));
    CLUSTER.awaitHealthy(1);
    eventually().until(() -> CLUSTER.status().at("/catalog/voters").asInt() == 3);
    Http http = CLUSTER.http();
    CLUSTER.create("plain", "{\"partitions\":1}");
    CLUSTER.create("ringed", "{\"mode\":\"leaderless\",\"partitions\":1}");
    http.put(Http.cell("ringed", "r", "c"), "1").ok();
    CLUSTER.create("fed", "{\"partitions\":1}");
    http.put("/v1/datastores/fed/groups/g", "{\"from\":\"start\",\"maxAttempts\":1}").ok();
    http.put("/v1/datastores/fed/indexes/i", "{\"column\":\"c\",\"fields\":[\"f\"]}").ok();
    http.put("/v1/queues/q", "{\"partitions\":1}").ok();
    http.post("/v1/queues/q/messages", "1").ok();
    List.of("a", "b", "c").forEach(row -> http.put(Http.cell("fed", row, "c"), "{\"f\":1}").ok());
    Parking.failOne(http, "/v1/datastores/fed/groups/g", "no");
    CommandResult.cellar("backup", Folders.temporary("backup").toString(), "--url", CLUSTER.url())
        .ok();
    eventually().until(() -> ofCatalogLeader().value("cellar_index_lag_seconds", "index=i") >= 0);
  }

  @AfterAll
  static void stop() {
    CLUSTER.close();
  }

  @Test
  void countsRequestsAndTheOperationsInThemOnceForTheWholeCluster() {
    gateway.post("/v1/datastores/plain/batch", BATCH).ok();
    gateway.delete(Http.cell("plain", "y", "c")).ok();
    gateway.get(Http.cell("plain", "chosen-by-user", "c")).expect(404);
    gateway.get("/v1/datastores/chosen-by-user").expect(404);
    gateway.get("/chosen-by-user").expect(404);
    gateway.send("CHOSEN", "/health", new byte[0]).expect(405);

    // A request is counted a moment after it is answered.
    Scrape scrape =
        eventually()
            .until(
                () -> Scrape.of(gateway),
                it ->
                    it.value("cellar_http_requests_total", "route=other") >= 2
                        && it.value("cellar_http_request_duration_seconds_count", CELL) >= 2);
    assertThat(scrape.value("cellar_operations_total", "op=put", "result=ok")).isEqualTo(2);
    assertThat(scrape.value("cellar_operations_total", "op=put", "result=refused")).isEqualTo(1);
    assertThat(scrape.value("cellar_operations_total", "op=get")).isEqualTo(2);
    assertThat(scrape.value("cellar_operations_total", "op=delete", "result=ok")).isEqualTo(1);
    assertThat(scrape.value("cellar_http_requests_total", CELL, "status=404")).isEqualTo(1);
    assertThat(scrape.value("cellar_http_requests_total", "route=other")).isEqualTo(2);
    assertThat(scrape.value("cellar_http_request_duration_seconds_count", CELL)).isEqualTo(2);
    assertThat(scrape.lines()).noneMatch(line -> line.matches("(?i).*chosen.*"));
    assertThat(scrape.value("cellar_http_requests_total", CELL, "datastore=plain")).isEqualTo(2);

    for (String address : List.of(CLUSTER.leader(), gateway.address())) {
      eventually()
          .untilAsserted(() -> {
            JsonNode traffic = CLUSTER.http(address).get("/v1/traffic?seconds=300").ok().json();
            assertThat(traffic.get("nodes").asInt()).isEqualTo(4);
            assertThat(total(traffic, "writes")).isEqualTo(counted("put", "delete", "send"));
            assertThat(total(traffic, "reads")).isEqualTo(counted("get", "scan"));
          });
    }
    gateway.get("/v1/traffic?seconds=301").problem(400, "bad-request");
  }

  @Test
  void eachNodeReportsItsReplicaAndOneTheCluster() {
    CLUSTER.http().get(Http.cell("fed", "a", "c")).ok();
    eventually()
        .untilAsserted(() -> {
          assertThat(sum("cellar_catalog_leader")).isEqualTo(1);
          assertThat(sum("cellar_replica_leader", "shard=s1")).isEqualTo(1);
          assertThat(sum("cellar_database_up")).isEqualTo(3);
          assertThat(sum("cellar_ready")).isEqualTo(4);
          assertThat(sum("cellar_cluster_healthy")).isEqualTo(1);
          assertThat(sum("cellar_cluster_nodes", "state=up")).isEqualTo(4);
          assertThat(sum("cellar_cluster_warnings", "code=low-reserve")).isEqualTo(1);
          assertThat(sum("cellar_cache_lookups_total", "result=hit")).isPositive();
          assertThat(sum("cellar_leaderless_bytes", "datastore=ringed")).isPositive();
          Scrape leader = Scrape.of(CLUSTER.http(CLUSTER.leader()));
          assertThat(leader.value("cellar_replica_durable_index"))
              .isBetween(1.0, leader.value("cellar_replica_applied_index"));
          Scrape all = ofCatalogLeader();
          assertThat(all.value("cellar_group_lag_changes", "datastore=fed", "group=g"))
              .isEqualTo(2);
          assertThat(all.value("cellar_group_lag_seconds", "group=g")).isPositive();
          assertThat(all.value("cellar_group_dead_letters", "group=g")).isEqualTo(1);
          assertThat(all.value("cellar_queue_depth", "queue=q")).isEqualTo(1);
        });
  }

  @Test
  void theSeriesOfADeletedQueueEnd() {
    CLUSTER.http().put("/v1/queues/brief", "{\"partitions\":1}").ok();
    eventually().until(() -> ofCatalogLeader().value("cellar_queue_depth", "queue=brief") == 0);
    CLUSTER.http().delete("/v1/queues/brief").ok();
    eventually()
        .until(() -> ofCatalogLeader().lines().stream().noneMatch(it -> it.contains("brief")));
  }

  @Test
  void alertRulesNameOnlyMetricsThatExist() throws IOException {
    JsonNode rules = new YAMLMapper().readTree(DOCS.resolve("alerts.yml").toFile());
    // Functions end in a bracket; all else with an underscore, but for one keyword, is a metric.
    Set<String> named =
        words("\\b(?!group_right)[a-z]+_\\w+\\b(?!\\()", rules.findValuesAsText("expr").toString());
    System.gc(); // Pauses are a metric only once there has been one.
    eventually().untilAsserted(() -> assertThat(ofCatalogLeader().names()).containsAll(named));
    assertThat(named).hasSizeGreaterThan(15);
  }

  @Test
  void theManualListsExactlyCellarsMetrics() throws IOException {
    Set<String> listed = words("\\bcellar_\\w+", Files.readString(DOCS.resolve("monitoring.md")));
    eventually()
        .untilAsserted(() ->
            assertThat(ofCatalogLeader().names())
                .filteredOn(name -> name.startsWith("cellar_"))
                .map(name -> name.replaceFirst("_seconds_(bucket|count|sum|max)$", "_seconds"))
                .hasSameElementsAs(listed));
  }

  /** The log is the whole JVM's, so an election or another test's last words can spoil a round. */
  @Test
  void nothingIsLoggedWhileAllIsWell() {
    eventually().untilAsserted(() -> assertThat(loggedDuringRequests()).isEmpty());
  }

  @Test
  void aNodeWhoseDatabaseDiedSaysSo() {
    try (DatabaseServer server = DatabaseServer.start(DatabaseServer.preferredEngine());
        LocalCluster lone = new LocalCluster()) {
      lone.add(options -> options.withDatabase(server.newDatabaseUrl()));
      lone.http().put("/v1/queues/q", "{\"partitions\":1}").ok();
      eventually().until(() -> Scrape.of(lone.http()).value("cellar_database_up") == 1);
      server.kill();
      eventually()
          .untilAsserted(() -> {
            Scrape scrape = Scrape.of(lone.http());
            assertThat(scrape.value("cellar_database_up")).isZero();
            assertThat(scrape.value("cellar_cluster_warnings", "code=replica-stopped")).isOne();
            assertThat(scrape.value("cellar_queue_depth")).as("unknown, and not 0").isNaN();
          });
    }
  }

  private static List<ILoggingEvent> loggedDuringRequests() {
    Logger root = (Logger) LoggerFactory.getLogger(Logger.ROOT_LOGGER_NAME);
    ListAppender<ILoggingEvent> log = new ListAppender<>();
    log.start();
    root.addAppender(log);
    try {
      for (String address : CLUSTER.others(gateway.address())) {
        Http node = CLUSTER.http(address);
        node.put(Http.cell("plain", "quiet", "c"), "1").ok();
        node.put(Http.cell("plain", "quiet", "c"), "{").expect(400);
        node.get(Http.cell("absent", "r", "c")).expect(404);
        List.of("/", "/metrics", "/ready", "/v1/lag", "/v1/traffic", "/v1/plan")
            .forEach(path -> node.get(path).ok());
      }
    } finally {
      root.detachAppender(log);
    }
    return log.list;
  }

  private static Scrape ofCatalogLeader() {
    return Scrape.of(CLUSTER.http(CLUSTER.status().at("/catalog/leader").asText()));
  }

  private static double sum(String name, String... labels) {
    return CLUSTER.addresses().stream()
        .mapToDouble(address -> Scrape.of(CLUSTER.http(address)).value(name, labels))
        .filter(value -> !Double.isNaN(value))
        .sum();
  }

  private static double counted(String... ops) {
    return List.of(ops).stream()
        .mapToDouble(op -> sum("cellar_operations_total", "op=" + op))
        .sum();
  }

  private static double total(JsonNode traffic, String field) {
    return RecentTraffic.SLOT_SECONDS
        * traffic.findValues(field).stream().mapToDouble(JsonNode::asDouble).sum();
  }

  private static Set<String> words(String pattern, String text) {
    return Pattern.compile(pattern)
        .matcher(text)
        .results()
        .map(MatchResult::group)
        .collect(Collectors.toSet());
  }
}
