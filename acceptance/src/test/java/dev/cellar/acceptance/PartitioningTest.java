package dev.cellar.acceptance;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Datastore;
import dev.cellar.client.DatastoreOptions;
import dev.cellar.client.Json;
import dev.cellar.testkit.CommandResult;
import dev.cellar.testkit.Filler;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.testkit.Operator;
import dev.cellar.testkit.Workload;
import dev.cellar.util.Times;
import java.sql.SQLException;
import java.time.Instant;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The three strategies, splits and pins, and the commands around them, on two shards. */
class PartitioningTest {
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
  void keysThatAreMultiplesOf4096SpreadEvenly() throws SQLException {
    client.createDatastore("multiples");
    new Filler(100_000, 12, i -> Long.toString(i * 4096L)).write(client.datastore("multiples"));
    awaitStored("multiples", 100_000);
    for (String node : cluster.addresses()) {
      assertThat(operator.stored(node, "multiples", "")).isCloseTo(50_000, withinPercentage(5));
    }
  }

  @Test
  void rangeScansStayWholeAndOrderedThroughSplitsAndMoves() {
    DatastoreOptions options = DatastoreOptions.NONE.partitioning("range").shardKeyDelimiter("-");
    try (Workload workload = Workload.start(cluster, "ordered", options)) {
      Datastore ordered = client.datastore("ordered");
      Filler filler = new Filler(1_000, 300, i -> "writer%d-filler%d".formatted(i % 10, i));
      filler.write(ordered);
      AtomicBoolean done = new AtomicBoolean();
      CompletableFuture<Void> scans =
          CompletableFuture.runAsync(
              () -> {
                do {
                  assertThat(filler.verify(ordered)).isSorted();
                  LockSupport.parkNanos(50_000_000); // Leaves the nodes some of the machine.
                } while (!done.get());
              },
              Thread::startVirtualThread);

      assertThat(operator.run("split", "ordered")).startsWith("Split partition");
      operator.run("split", "ordered", "--at", "writer8-");
      assertThat(operator.attempt("split", "ordered", "--at", "writer8-").err())
          .contains("cannot be split");
      assertThat(operator.partitions("ordered")).hasSize(3);
      for (String shard : List.of("s1", "s2", "s1")) {
        operator.run("pin", "ordered", "writer2", shard);
        operator.awaitPinned("ordered", shard);
        workload.awaitProgress();
      }
      done.set(true);
      scans.join();
      assertThat(workload.finishAndVerify()).isEmpty();
      assertThat(operator.attempt("drain", "s1").err()).contains("pinned");
      operator.run("pin", "ordered", "writer2", "--remove");
      assertThat(operator.partitions("ordered")).allMatch(it -> it.path("pinnedTo").isNull());
    }
  }

  @ParameterizedTest
  @CsvSource({"hash", "range", "lookup"})
  void aPinnedKeyTakesAllItsRowsAndNoOthers(String partitioning) throws SQLException {
    String name = "by" + partitioning;
    client.createDatastore(
        name, DatastoreOptions.NONE.partitioning(partitioning).shardKeyDelimiter("/"));
    Datastore datastore = client.datastore(name);
    Filler filler = new Filler(200, 50, i -> "tenant%d/%d".formatted(i % 20, i));
    filler.write(datastore);
    awaitStored(name, filler.rows());
    String first = cluster.leader("s1");
    boolean onFirst = operator.stored(first, name, "tenant1/") > 0;
    String target = onFirst ? "s2" : "s1";
    long before = operator.stored(first, name, "");

    operator.run("pin", name, "tenant1", target);
    operator.awaitPinned(name, target);
    awaitStored(name, filler.rows());
    assertThat(operator.stored(first, name, "")).isEqualTo(before + (onFirst ? -10 : 10));
    assertThat(operator.stored(cluster.leader(target), name, "tenant1/")).isEqualTo(10);
    filler.verify(datastore);
    client.dropDatastore(name);
  }

  @Test
  void aListingShowsOneMomentOfBothShardsThroughAMove() {
    cluster.create("moment", "{\"keepVersions\":1,\"partitions\":4}");
    Http http = cluster.http();
    Map<String, String> expected = new HashMap<>();
    for (int round = 0; round < 3; round++) {
      for (int row = 0; row < 12; row++) {
        http.put(Http.cell("moment", "r" + row, "c"), "" + round).ok();
        expected.put("r" + row, "" + round);
      }
      Map<String, String> listed = new HashMap<>();

      for (String after = ""; after != null; ) {
        JsonNode page = http.get("/v1/datastores/moment/rows?limit=4" + after).ok().json();
        page.get("cells")
            .forEach(it ->
                assertThat(listed.put(it.get("row").asText(), it.get("body").toString())).isNull());
        expected.keySet().forEach(row -> http.put(Http.cell("moment", row, "c"), "-1").ok());
        if (round == 1 && after.isEmpty()) {
          for (String shard : List.of("s1", "s2")) {
            operator.run("pin", "moment", "r0", shard);
            operator.awaitPinned("moment", shard);
          }
        }
        after = page.hasNonNull("next") ? "&after=" + page.get("next").asText() : null;
      }
      assertThat(listed).isEqualTo(expected);
    }
    client.dropDatastore("moment");
  }

  @Test
  void aTimeThatWasReadNeverChangesAndOneFarAheadIsRefused() {
    cluster.create("ahead", "{\"partitions\":2}");
    Http http = cluster.http();
    String cell = Http.cell("ahead", "k", "c");
    http.put(cell, "1").ok();
    operator.run("pin", "ahead", "k", "s1");
    operator.awaitPinned("ahead", "s1");
    String soon = "?asOf=" + Instant.now().plusSeconds(1);
    assertThat(http.get(cell + soon).ok().text()).isEqualTo("1");

    operator.run("pin", "ahead", "k", "s2");
    operator.awaitPinned("ahead", "s2");
    http.put(cell, "2").ok();

    assertThat(http.get(cell + soon).ok().text()).isEqualTo("1");
    String rows = "/v1/datastores/ahead/rows";
    assertThat(http.list(rows + soon, "cells"))
        .map(it -> it.get("body").asInt())
        .containsExactly(1);
    assertThat(http.list(rows, "cells")).map(it -> it.get("body").asInt()).containsExactly(2);
    for (String path : List.of(cell, rows)) {
      assertThat(
              http.get(path + "?asOf=" + Instant.now().plusSeconds(600))
                  .problem(400, "bad-request"))
          .contains("5 s ahead");
    }
    client.dropDatastore("ahead");
  }

  @Test
  void everyTimeShowsAllOfAnAtomicBatchOrNone() {
    cluster.create("whole", "{}");
    Http http = cluster.http();
    String batch =
        Stream.of("a", "b", "c")
            .map("{\"op\":\"put\",\"row\":\"r\",\"column\":\"%s\",\"body\":1}"::formatted)
            .collect(Collectors.joining(",", "{\"atomic\":true,\"operations\":[", "]}"));
    long first =
        http.post("/v1/datastores/whole/batch", batch).ok().json().findValue("position").asLong();

    for (long time = first - 1; time <= first + 3; time++) {
      assertThat(http.list("/v1/datastores/whole/rows/r?asOf=" + Times.format(time), "cells"))
          .map(it -> it.get("time").asText())
          .isEqualTo(Collections.nCopies(time < first ? 0 : 3, Times.format(first)));
    }
    client.dropDatastore("whole");
  }

  @Test
  void aLookupKeyCanBePinnedBeforeItsFirstWrite() throws SQLException {
    client.createDatastore("early", DatastoreOptions.NONE.partitioning("lookup"));
    assertThat(operator.run("pin", "early", "k", "s2")).isEqualTo("k is pinned to s2\n");
    client.datastore("early").put("k", "c", Json.from(1));
    awaitStored("early", 1);
    assertThat(operator.stored(cluster.leader("s2"), "early", "k")).isOne();
    client.dropDatastore("early");
  }

  @Test
  void partitionsSplitAtTheirSizeAndOneHugeKeyIsNamed() {
    client.createDatastore(
        "growing",
        DatastoreOptions.NONE.partitioning("range").shardKeyDelimiter("/").splitSize("1MiB"));
    Filler filler = new Filler(500, 10_000, i -> (i < 200 ? "whale" : "fish" + i) + "/" + i);
    filler.write(client.datastore("growing"));
    eventually()
        .untilAsserted(() -> {
          assertThat(operator.attempt("status").out()).contains("huge-key", "whale/");
          assertThat(operator.run("plan")).doesNotContain("split partition");
          // The plan is also quiet while a split is under way.
          assertThat(operator.partitions("growing")).hasSizeBetween(4, 12);
        });
    filler.verify(client.datastore("growing"));

    // Keys that grow beside the huge one are still cut away from it.
    int before = operator.partitions("growing").size();
    new Filler(300, 10_000, i -> "zebra" + i + "/").write(client.datastore("growing"));
    eventually().until(() -> operator.partitions("growing").size() >= before + 3);
    client.dropDatastore("growing");
  }

  @Test
  void settingsEventsAndTheReserveAreShown() {
    operator.run("config", "set", "moveRate=10MB", "deadAfter", "2m");
    assertThat(operator.run("config", "get", "moveRate")).isEqualTo("10MB/s\n");
    assertThat(operator.run("events", "--limit", "20"))
        .contains("set deadAfter to 2m, moveRate to 10MB/s");
    assertThat(operator.run("config", "set", "moveRate", "default")).contains("32MiB/s");
    assertThat(operator.run("reserve")).contains("0 wanted", "99.99%", "auto");
    List<JsonNode> events = cluster.http().list("/v1/events?limit=2", "events");
    assertThat(events)
        .map(it -> -it.path("number").asLong())
        .isSorted()
        .doesNotHaveDuplicates()
        .endsWith(
            -cluster
                .http()
                .list("/v1/events?limit=1000", "events")
                .getLast()
                .path("number")
                .asLong());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          config set replication 0      | replication must be
          config set replicas 3         | no setting 'replicas'
          config set deadAfter          | a value for each name
          config get nothing            | no setting 'nothing'
          drain n9                      | no node n9
          drain s9                      | no shard s9
          drain n1                      | would break replication
          maintenance n1 --for soon     | for must be a duration
          recover s1 --yes              | has a leader
          recover catalog --yes         | has a leader
          plan --lose-rack nowhere      | no node is in rack 'nowhere'
          plan --add-nodes 5000         | addNodes must be
          split missing                 | no datastore named 'missing'
          pin missing k                 | either a shard or --remove
          """)
  void aBadCommandIsRefusedWithItsCause(String command, String cause) {
    CommandResult result = operator.attempt(command.split(" ", -1));
    assertThat(result.exitCode()).isNotZero();
    assertThat(result.err()).contains(cause).hasLineCount(1);
  }

  /** A write reaches the tables a moment after it is acknowledged. */
  private static void awaitStored(String datastore, long versions) {
    List<String> nodes = cluster.addresses();
    eventually()
        .until(
            () ->
                operator.stored(nodes.get(0), datastore, "")
                    + operator.stored(nodes.get(1), datastore, ""),
            total -> total == versions);
  }
}
