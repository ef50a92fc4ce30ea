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
import dev.cellar.testkit.LocalCluster;
import dev.cellar.testkit.Operator;
import dev.cellar.testkit.Workload;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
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
        .map(it -> -it.path("number").asInt())
        .isSorted()
        .doesNotHaveDuplicates()
        .endsWith(-1);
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
