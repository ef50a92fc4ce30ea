package dev.cellar.acceptance;

import static dev.cellar.testkit.Cluster.eventually;
import static dev.cellar.testkit.CommandResult.cellar;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.client.Cell;
import dev.cellar.client.CellarClient;
import dev.cellar.client.ConflictException;
import dev.cellar.client.Datastore;
import dev.cellar.client.Index;
import dev.cellar.client.IndexCheck;
import dev.cellar.client.IndexOptions;
import dev.cellar.client.Json;
import dev.cellar.client.Operation;
import dev.cellar.client.Query;
import dev.cellar.client.Result;
import dev.cellar.client.WriteOptions;
import dev.cellar.testkit.CommandResult;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.testkit.ProcessCluster;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Indexes through the command line and the client, on real files and through a real crash. */
@ExtendWith(ProcessCluster.LogsOnFailure.class)
class IndexAcceptanceTest {
  private static LocalCluster cluster;

  @BeforeAll
  static void start() {
    cluster = LocalCluster.of(1);
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @Test
  void tripsByBoroughAndFareMatchTheFile() throws IOException {
    Path file = Folders.sharedData("trips/nyc-taxis.csv");
    run("import", "trips", file.toString(), "--key", "pickup,dropoff").ok();
    run("index", "create", "trips", "by-fare", "pickup_borough,fare").ok();
    run("index", "create", "trips", "by-time", "pickup", "--partitioning", "range").ok();
    // No value in this file is quoted.
    List<String[]> trips =
        Files.readAllLines(file).stream().skip(1).map(line -> line.split(",", -1)).toList();
    Function<String[], String> row = trip -> trip[0] + "|" + trip[1];
    Function<String[], BigDecimal> fare = trip -> new BigDecimal(trip[4]);
    for (String borough : List.of("Manhattan", "Queens", "Brooklyn", "Bronx")) {
      assertThat(rows("trips", "by-fare", "pickup_borough=" + borough, "fare>=7", "fare<26.5"))
          .isNotEmpty()
          .isEqualTo(
              trips.stream()
                  .filter(trip -> trip[12].equals(borough))
                  .filter(trip ->
                      fare.apply(trip).doubleValue() >= 7 && fare.apply(trip).doubleValue() < 26.5)
                  .sorted(Comparator.comparing(fare).thenComparing(row))
                  .map(row)
                  .toList());
    }
    assertThat(rows("trips", "by-time", "pickup>=2019-03-14", "pickup<2019-03-15", "--descending"))
        .isNotEmpty()
        .isEqualTo(
            trips.stream()
                .map(row)
                .filter(key -> key.startsWith("2019-03-14"))
                .sorted()
                .toList()
                .reversed());
    assertThat(run("index", "verify", "trips", "by-fare").ok().out())
        .contains("6433 cells", "0 missing, 0 stray");
  }

  @Test
  void earthquakesByNetworkAndMagnitudeMatchTheFile() throws IOException {
    Path file = Folders.sharedData("json/earthquakes.jsonl");
    run("create", "quakes").ok();
    run("index", "create", "quakes", "by-mag", "properties.net", "properties.mag").ok();
    run("import", "quakes", file.toString(), "--key", "id").ok();
    Function<JsonNode, Double> magnitude = quake -> quake.at("/properties/mag").asDouble();
    Map<String, List<String>> expected =
        Files.readAllLines(file).stream()
            .map(Http::parse)
            .filter(quake -> magnitude.apply(quake) > -0.2 && magnitude.apply(quake) <= 5)
            .sorted(
                Comparator.comparing(magnitude).thenComparing(quake -> quake.get("id").asText()))
            .collect(
                Collectors.groupingBy(
                    quake -> quake.at("/properties/net").asText(),
                    Collectors.mapping(quake -> quake.get("id").asText(), Collectors.toList())));
    assertThat(expected).hasSizeGreaterThan(5);
    expected.forEach((network, ids) ->
        assertThat(
                rows(
                    "quakes",
                    "by-mag",
                    "properties.net=" + network,
                    "properties.mag>-0.2",
                    "properties.mag<=5"))
            .isEqualTo(ids));
  }

  @Test
  void commandsCreateQueryListAndDrop() {
    run("create", "people").ok();
    run("put", "people", "text", "HOME", "{\"zip\":\"10001\"}").ok();
    run("put", "people", "number", "HOME", "{\"zip\":10001}").ok();
    assertThat(run("index", "create", "people", "by-zip", "zip", "--column", "HOME").ok().out())
        .contains("ready");
    assertThat(rows("people", "by-zip", "zip=10001")).containsExactly("number");
    assertThat(rows("people", "by-zip", "zip = \"10001\"")).containsExactly("text");
    assertThat(run("query", "people", "by-zip").err()).contains("needs one value for 'zip'");
    assertThat(run("query", "people", "by-zip", "zip").err()).contains("no condition");
    assertThat(run("index", "list", "people").ok().out())
        .containsPattern("by-zip +HOME +zip +hash +ready");
    assertThat(run("index", "drop", "people", "by-zip").err()).contains("not confirmed");
    run("index", "drop", "people", "by-zip", "--yes").ok();
    assertThat(run("index", "list", "people", "--json").ok().out())
        .isEqualToIgnoringWhitespace("{\"indexes\":[]}");
  }

  @Test
  void aBackfillGoesOnAfterItsLeaderIsKilled() throws InterruptedException {
    try (ProcessCluster nodes = new ProcessCluster()) {
      nodes.add(3);
      nodes.awaitHealthy(1);
      try (CellarClient client = CellarClient.connect(nodes.addresses().toArray(String[]::new))) {
        client.createDatastore("numbers");
        Datastore numbers = client.datastore("numbers");
        write(numbers, 1);
        Index index = numbers.index("by-value");
        IndexOptions options = IndexOptions.on("BASE", "value").ranged();
        index.create(options.backfillRate(100));
        eventually()
            .until(() -> index.describe().progress(), share -> share != null && share > 0.02);

        nodes.kill(nodes.leader());
        write(numbers, -1);
        assertThatThrownBy(() -> index.query(Query.where("value", 1)).page(null))
            .isInstanceOf(ConflictException.class);
        index.create(options.backfillRate(50_000));
        index.awaitReady(_ -> {});

        assertThat(
                index.query(Query.ANY.lte("value", 9999).descending(true)).stream().map(Cell::row))
            .isEqualTo(IntStream.rangeClosed(1, 2000).mapToObj(n -> "n" + n).toList());
        List<IndexCheck> checks = index.verify().stream().toList();
        assertThat(checks).allMatch(page -> page.missing().isEmpty() && page.stray().isEmpty());
        assertThat(checks.stream().mapToInt(IndexCheck::entries).sum()).isEqualTo(2000);
      }
    }
  }

  private static void write(Datastore numbers, int sign) {
    numbers
        .batch(
            IntStream.rangeClosed(1, 2000)
                .mapToObj(n ->
                    Operation.put(
                        "n" + n, "BASE", Json.from(Map.of("value", sign * n)), WriteOptions.NONE))
                .toList())
        .forEach(Result::written);
  }

  private static List<String> rows(String... words) {
    return run(Stream.concat(Stream.of("query", "--json"), Stream.of(words)).toArray(String[]::new))
        .ok()
        .out()
        .lines()
        .map(line -> Http.parse(line).get("row").asText())
        .toList();
  }

  private static CommandResult run(String... words) {
    return cellar(
        Stream.concat(Stream.of(words), Stream.of("--url", cluster.url())).toArray(String[]::new));
  }
}
