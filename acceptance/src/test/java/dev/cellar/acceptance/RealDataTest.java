package dev.cellar.acceptance;

import static dev.cellar.testkit.Cluster.eventually;
import static dev.cellar.testkit.CommandResult.cellar;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.testkit.CommandResult;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.DatabaseServer.Engine;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.MethodOrderer.OrderAnnotation;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** Real files go into seven nodes through one of them, and come out through another. */
@ParameterizedClass(name = "{0}")
@MethodSource("engines")
@TestMethodOrder(OrderAnnotation.class)
class RealDataTest {
  private static LocalCluster cluster;

  /** Null for embedded SQLite. */
  @Parameter Engine engine;

  static Stream<Engine> engines() {
    return Stream.of(null, DatabaseServer.preferredEngine());
  }

  @BeforeParameterizedClassInvocation
  static void start(Engine engine) {
    cluster = LocalCluster.of(7, engine);
    cluster.awaitHealthy(2);
  }

  @AfterParameterizedClassInvocation
  static void stop() {
    cluster.close();
  }

  @Test
  void sevenNodesFormTwoShardsAndASpare() {
    JsonNode status = cluster.awaitHealthy(2);
    assertThat(status.get("nodes").findValuesAsText("role"))
        .containsExactlyInAnyOrder(
            "leader", "leader", "follower", "follower", "follower", "follower", "standby");
    assertThat(status.get("shards").findValuesAsText("voters")).containsExactly("3", "3");
    assertThat(status.get("nodes").findValuesAsText("engine"))
        .containsOnly(engine == null ? "sqlite" : engine.toString());
    cellar("status", "--url", cluster.url()).ok();
  }

  /** Runs first: later the balancer may move trips to make up for other datastores. */
  @Test
  @Order(1)
  void taxiTripsSpreadEvenlyAndAllComeBack() throws IOException {
    Path file = Folders.sharedData("trips/nyc-taxis.csv");
    load("trips", file, "pickup,dropoff").ok();

    Map<String, JsonNode> trips = export("trips");
    assertThat(trips.size()).isEqualTo(6433);
    List<String> lines = Files.readAllLines(file);
    String[] names = lines.getFirst().split(",", -1);
    for (String line : lines.subList(1, lines.size())) {
      String[] values = line.split(",", -1); // This file quotes nothing.
      JsonNode trip = trips.get(values[0] + "|" + values[1]);
      for (int i = 0; i < names.length; i++) {
        JsonNode value = trip.path(names[i]);
        if (value.isNumber()) {
          assertThat(value.decimalValue()).as(line).isEqualByComparingTo(new BigDecimal(values[i]));
        } else {
          assertThat(value.asText("")).as(line).isEqualTo(values[i]);
        }
      }
    }
    eventually()
        .untilAsserted(() ->
            assertThat(rowsByShard("trips", trips.keySet()).values())
                .hasSize(2)
                .allSatisfy(rows -> assertThat(rows).isCloseTo(6433L / 2, withinPercentage(10))));
  }

  @Test
  void findsAndAggregatesOfTheTaxiTripsEqualSql() throws Exception {
    Path file = Folders.sharedData("trips/nyc-taxis.csv");
    loadOnce("trips", file, "pickup,dropoff");
    List<List<String>> rows = new ArrayList<>();
    for (String line : Files.readAllLines(file).stream().skip(1).toList()) {
      rows.add(List.of(line.split(",", -1))); // An import keeps an empty text as one.
    }
    String columns =
        """
        pickup TEXT, dropoff TEXT, passengers INT, distance DECIMAL(9,2), fare DECIMAL(9,2),
        tip DECIMAL(9,2), tolls DECIMAL(9,2), total DECIMAL(9,2), color TEXT, payment TEXT,
        pickup_zone TEXT, dropoff_zone TEXT, pickup_borough TEXT, dropoff_borough TEXT\
        """;
    try (SqlReference sql = SqlReference.of(cluster.http(), "trips", columns, rows)) {
      sql.assertAggregate(
          "{'values':{'n':{'count':true},'s':{'sum':'total'},'a':{'avg':'distance'}}}",
          "SELECT COUNT(*), SUM(total), AVG(distance)FROM t");
      sql.assertAggregate(
          """
          {'where':{'fare':{'gt':7.5}},'groupBy':['pickup_borough','payment'],
           'values':{'n':{'count':true},'s':{'sum':'tip'},'l':{'min':'pickup'},'m':{'max':'fare'}}}\
          """,
          """
          SELECT pickup_borough, payment, COUNT(*), SUM(tip), MIN(pickup), MAX(fare) FROM t
          WHERE fare > 7.5 GROUP BY 1, 2 ORDER BY 1, 2\
          """);
      sql.assertFind(
          "{'where':{'payment':'cash','$or':[{'fare':{'gte':30}},{'pickup_zone':{'contains':'Airport'}}]},'limit':40}",
          """
          SELECT CONCAT(pickup, '|', dropoff) FROM t
          WHERE payment = 'cash' AND (fare >= 30 OR pickup_zone LIKE '%Airport%') ORDER BY 1\
          """);
      sql.assertFind(
          "{'where':{'passengers':{'in':[5,6]}},'orderBy':'total','descending':true,'limit':200}",
          "SELECT CONCAT(pickup, '|', dropoff) FROM t WHERE passengers IN (5, 6) ORDER BY total DESC, 1 DESC");
    }
  }

  @Test
  void findsAndAggregatesOfTheEarthquakesEqualSql() throws Exception {
    Path file = Folders.sharedData("json/earthquakes.jsonl");
    loadOnce("quakes", file, "id");
    List<List<String>> rows = new ArrayList<>();
    for (String line : Files.readAllLines(file)) {
      JsonNode quake = SqlReference.EXACT.readTree(line);
      rows.add(
          Stream.of(
                  "/id",
                  "/properties/mag",
                  "/properties/net",
                  "/properties/felt",
                  "/properties/place")
              .map(it -> quake.at(it).asText(null))
              .toList());
    }
    String columns = "id TEXT, mag DECIMAL(9,4), net TEXT, felt INT, place TEXT";
    try (SqlReference sql = SqlReference.of(cluster.http(), "quakes", columns, rows)) {
      sql.assertAggregate(
          """
          {'groupBy':['properties.net'],'values':{'n':{'count':true},'a':{'avg':'properties.mag'},
           'l':{'min':'properties.mag'},'s':{'sum':'properties.felt'},'m':{'max':'properties.felt'},
           'c':{'count':'properties.felt'}}}\
          """,
          "SELECT net, COUNT(*), AVG(mag), MIN(mag), SUM(felt), MAX(felt), COUNT(felt) FROM t GROUP BY 1 ORDER BY 1");
      sql.assertAggregate(
          "{'where':{'properties.felt':null},'groupBy':['properties.mag'],'values':{'n':{'count':true}}}",
          "SELECT mag, COUNT(*) FROM t WHERE felt IS NULL GROUP BY 1 ORDER BY 1");
      sql.assertFind(
          "{'where':{'properties.place':{'contains':'Alaska'},'properties.mag':{'gte':2}},'orderBy':'properties.mag'}",
          "SELECT id FROM t WHERE place LIKE '%Alaska%' AND mag >= 2 ORDER BY mag, id");
    }
  }

  @Test
  void taxiZonesKeepOneRowForEachKey() {
    CommandResult result =
        load("zones", Folders.sharedData("trips/nyc-taxi-zones.csv"), "LocationID");
    assertThat(result.err()).as("repeated keys are reported by line").contains("58", "105", "106");
    Map<String, JsonNode> zones = export("zones");
    assertThat(zones).hasSize(260);
    assertThat(zones.get("1").get("zone").asText()).isEqualTo("Newark Airport");
  }

  @Test
  void earthquakesComeBackFromJsonLines() throws IOException {
    Path file = Folders.sharedData("json/earthquakes.jsonl");
    loadOnce("quakes", file, "id");
    assertSameRecords(
        export("quakes"), Files.readAllLines(file).stream().map(Http::parse).toList(), "id", 1707);
  }

  @Test
  void countriesComeBackFromAJsonArray() throws IOException {
    Path file = Folders.sharedData("json/countries.json");
    load("countries", file, "cca3").ok();
    assertSameRecords(export("countries"), Http.parse(Files.readString(file)), "cca3", 250);
  }

  @Test
  void awkwardKeysAndNumbersSurviveAnExportAndItsImport() throws IOException {
    String numbers = "[9007199254740993,1.10,123456789012345678901234567890]";
    List<String> keys = List.of("key", "KEY", "key ", "\u00e9", "e\u0301", "a/%+?.'\"😀", "..");
    cluster.create("awkward", "{}");
    for (String key : keys) {
      cellar("put", "awkward", key, "c", "{\"put\":" + numbers + "}", "--url", cluster.url()).ok();
      cluster.http().patch(Http.cell("awkward", key, "c"), "{\"patched\":" + numbers + "}").ok();
    }
    Path saved = Folders.temporary("export").resolve("awkward.jsonl");
    Files.writeString(saved, exportText("awkward"));
    cellar("import", "copy", saved.toString(), "--url", cluster.url()).ok();

    for (String datastore : List.of("awkward", "copy")) {
      assertThat(export(datastore)).containsOnlyKeys(keys);
      assertThat(exportText(datastore).lines())
          .allMatch(line -> line.contains("{\"put\":" + numbers + ",\"patched\":" + numbers + "}"));
    }
  }

  private static void assertSameRecords(
      Map<String, JsonNode> stored, Iterable<JsonNode> records, String key, int count) {
    assertThat(stored.size()).isEqualTo(count);
    records.forEach(record -> assertThat(stored.get(record.get(key).asText())).isEqualTo(record));
  }

  private static CommandResult load(String datastore, Path file, String key) {
    return cellar("import", datastore, file.toString(), "--key", key, "--url", cluster.url());
  }

  private static void loadOnce(String datastore, Path file, String key) {
    if (cluster.http().get("/v1/datastores/" + datastore).status() == 404) {
      load(datastore, file, key).ok();
    }
  }

  private static String exportText(String datastore) {
    return cellar("export", datastore, "--url", "http://" + cluster.addresses().getLast())
        .ok()
        .out();
  }

  /** Bodies by row. A row that comes twice fails. */
  private static Map<String, JsonNode> export(String datastore) {
    return exportText(datastore)
        .lines()
        .map(Http::parse)
        .collect(Collectors.toMap(line -> line.get("row").asText(), line -> line.get("body")));
  }

  /** Counts by the published map; reads show that a row is found only where the map puts it. */
  private static Map<String, Long> rowsByShard(String datastore, Set<String> rows) {
    JsonNode map = cluster.http().get("/v1/datastores/" + datastore + "/map").ok().json();
    Map<String, Long> counts = new HashMap<>();
    for (String row : rows) {
      byte[] token = DatastoreSettings.hash(Bytes.utf8(row)).array();
      String shard = null;
      for (JsonNode partition : map.get("partitions")) {
        byte[] from = HexFormat.of().parseHex(partition.get("from").asText());
        if (Arrays.compareUnsigned(from, token) <= 0) {
          shard = partition.get("shard").asText();
        }
      }
      if (counts.merge(shard, 1L, Long::sum) % 100 == 0) {
        Http leader = cluster.http(map.at("/shards/" + shard + "/leader").asText());
        Http.Reply reply = leader.get(Http.cell(datastore, row, "BASE") + "?consistency=stale");
        assertThat(reply.ok().header("Cellar-Forwarded")).isNull();
      }
    }
    return counts;
  }
}
