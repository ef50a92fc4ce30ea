package dev.cellar.acceptance;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.model.CellOp;
import dev.cellar.node.NodeOptions;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.Http.Reply;
import dev.cellar.testkit.LocalCluster;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInfo;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Every operation on cells, sent through a gateway to a shard of three. */
class CellsTest {
  private static LocalCluster cluster;
  private static List<String> replicas;
  private static Http http;

  private String row;
  private String cell;

  @BeforeAll
  static void start() {
    cluster = LocalCluster.of(2);
    String seed = cluster.addresses().getFirst().replace("127.0.0.1", "localhost");
    cluster.add(options -> options.joining(List.of(seed)));
    replicas = cluster.addresses();
    http = cluster.http(cluster.add(NodeOptions::asGateway));
    cluster.awaitHealthy(1);
    cluster.create("d", "{}");
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @BeforeEach
  void chooseRow(TestInfo test) {
    row = "/v1/datastores/d/rows/" + Http.encode(test.getDisplayName());
    cell = row + "/c";
  }

  @Test
  void aNodeThatJoinedByDnsNameVotesInTheShardAndTheCatalog() {
    assertThat(cluster.statusOf(replicas.getLast()).path("role").asText())
        .isIn("leader", "follower");
    eventually().until(() -> cluster.status().at("/catalog/voters").asInt() == 3);
  }

  @Test
  void aGatewayStoresNothing() {
    assertThat(http.put(cell, "1").ok().header("Cellar-Forwarded")).isEqualTo("true");
    assertThat(http.get(cell).ok().header("Cellar-Forwarded")).isEqualTo("true");
    JsonNode gateway = cluster.statusOf(http.address());
    assertThat(gateway.path("role").asText()).isEqualTo("gateway");
    assertThat(gateway.path("shard").isTextual()).isFalse();
    assertThat(gateway.path("catalog").asBoolean()).isFalse();
    assertThat(cluster.options(http.address()).data().resolve("cellar.db")).doesNotExist();
  }

  @Test
  void eachPutAppendsAVersion() {
    http.get(cell).problem(404, "cell-not-found");
    Reply first = http.put(cell, "{\"n\": 1}").expect(200);
    Reply second = http.put(cell, "[2]", "Content-Type", "application/x-www-form-urlencoded").ok();

    assertThat(List.of(version(first), version(second))).containsExactly(1L, 2L);
    assertThat(position(second)).isGreaterThan(position(first));
    assertThat(second.header("ETag")).isEqualTo("\"" + position(second) + "\"");
    Reply latest = http.get(cell).ok();
    assertThat(latest.text()).isEqualTo("[2]");
    assertThat(latest.header("ETag")).isEqualTo(second.header("ETag"));
    assertThat(latest.header("Cellar-Version")).isEqualTo("2");
    assertThat(latest.header("Content-Type")).startsWith("application/json");
    assertThat(http.get(cell + "?version=1").ok().text()).isEqualTo("{\"n\": 1}");
    http.get(cell + "?version=3").problem(404, "cell-not-found");
  }

  @Test
  void anyNodeReadsWhatAnyOtherJustWrote() {
    for (String writer : cluster.addresses()) {
      String body = "\"" + writer + "\"";
      cluster.http(writer).put(cell, body).ok();
      for (String reader : cluster.addresses()) {
        assertThat(cluster.http(reader).get(cell).ok().text()).isEqualTo(body);
      }
    }
  }

  @Test
  void everyReplicaServesStaleReadsByItself() {
    http.put(cell, "7").ok();
    for (String replica : replicas) {
      Reply reply =
          eventually()
              .until(
                  () -> cluster.http(replica).get(cell + "?consistency=stale"),
                  answer -> answer.status() == 200 && answer.header("Cellar-Forwarded") == null);
      assertThat(reply.text()).isEqualTo("7");
    }
    assertThat(http.get(cell + "?consistency=stale").ok().text()).isEqualTo("7");
  }

  @Test
  void aDeleteAppendsATombstoneAndKeepsHistory() {
    http.delete(cell).problem(404, "cell-not-found");
    http.put(cell, "1").ok();
    assertThat(version(http.delete(cell).expect(200))).isEqualTo(2);
    http.get(cell).problem(404, "cell-not-found");
    http.get(cell + "?version=2").problem(404, "cell-not-found");
    http.delete(cell).problem(404, "cell-not-found");
    assertThat(version(http.put(cell, "3").ok())).isEqualTo(3);

    List<JsonNode> history = http.list(cell + "/history?limit=2", "cells");
    assertThat(history).map(entry -> entry.get("version").asInt()).containsExactly(3, 2, 1);
    assertThat(history.get(1).get("deleted").asBoolean()).isTrue();
    assertThat(history.get(1).has("body")).isFalse();
    JsonNode oldest = history.getLast();
    assertThat(oldest.fieldNames())
        .toIterable()
        .containsExactlyInAnyOrder("row", "column", "version", "position", "time", "body");
    assertThat(Instant.parse(oldest.get("time").asText()))
        .isEqualTo(time(oldest.get("position").asLong()));
  }

  @Test
  void asOfReadsSeeThePast() {
    long first = position(http.put(cell, "1").ok());
    long second = position(http.put(cell, "2").ok());
    long other = position(http.put(row + "/other", "3").ok());
    long deleted = position(http.delete(cell).ok());

    http.get(cell + "?asOf=" + time(first - 1)).problem(404, "cell-not-found");
    assertThat(http.get(cell + "?asOf=" + time(first)).ok().text()).isEqualTo("1");
    assertThat(http.get(cell + "?asOf=" + time(second - 1)).ok().text()).isEqualTo("1");
    assertThat(http.get(cell + "?asOf=" + time(deleted - 1)).ok().text()).isEqualTo("2");
    http.get(cell + "?asOf=" + time(deleted)).problem(404, "cell-not-found");
    assertThat(columns(row + "?asOf=" + time(first))).containsExactly("c=1");
    assertThat(columns(row + "?asOf=" + time(other))).containsExactly("c=2", "other=3");
    assertThat(columns(row)).containsExactly("other=3");
  }

  @Test
  void aRowIsItsLiveColumnsInOrder() {
    assertThat(columns(row)).isEmpty();
    for (String column : List.of("d", "b", "a", "B", "c", "gone")) {
      http.put(row + "/" + column, "1").ok();
    }
    http.put(row + "/b", "2").ok();
    http.delete(row + "/gone").ok();

    assertThat(columns(row + "?limit=2")).containsExactly("B=1", "a=1", "b=2", "c=1", "d=1");
    assertThat(columns(row + "?from=b&to=d")).containsExactly("b=2", "c=1");
  }

  @Test
  void aPatchMergesIntoTheLatestBody() {
    assertThat(version(http.patch(cell, "{\"a\":{\"b\":1,\"x\":null},\"c\":2}").ok())).isEqualTo(1);
    Reply patched = http.patch(cell, "{\"a\":{\"d\":3},\"c\":null}").ok();
    assertThat(http.get(cell).ok().json()).isEqualTo(Http.parse("{\"a\":{\"b\":1,\"d\":3}}"));
    http.patch(cell, "{\"e\":4}", "If-Match", "\"1\"").problem(412, "precondition-failed");
    assertThat(version(http.patch(cell, "{}", "If-Match", patched.header("ETag")).ok()))
        .isEqualTo(3);
  }

  @Test
  void conditionsGuardWrites() {
    http.put(cell, "0", "If-Match", "*").problem(412, "precondition-failed");
    String first = http.put(cell, "1", "If-None-Match", "*").ok().header("ETag");
    http.put(cell, "0", "If-None-Match", "*").problem(412, "precondition-failed");
    http.put(cell, "2", "If-Match", first).ok();
    http.put(cell, "0", "If-Match", first).problem(412, "precondition-failed");
    http.delete(cell, "If-Match", first).problem(412, "precondition-failed");
    String third = http.put(cell, "3", "If-Match", "*").ok().header("ETag");
    String tombstone = http.delete(cell, "If-Match", third).ok().header("ETag");

    for (String etag : List.of("*", third, tombstone)) {
      http.put(cell, "0", "If-Match", etag).problem(412, "precondition-failed");
    }
    assertThat(version(http.put(cell, "5", "If-None-Match", "*").ok())).isEqualTo(5);
  }

  @Test
  void anExpiredCellIsAbsent() {
    // Once a cell is purged, the new cells of its partition start above its version.
    cluster.create("expiring", "{}");
    row = "/v1/datastores/expiring/rows/r";
    cell = row + "/c";
    http.put(row + "/kept?ttl=1h", "1").ok();
    http.put(cell + "?ttl=1s", "1").ok();
    eventually().untilAsserted(() -> http.get(cell).problem(404, "cell-not-found"));

    JsonNode kept = http.get(row).ok().json().get("cells");
    assertThat(kept).hasSize(1);
    assertThat(Instant.parse(kept.at("/0/expires").asText()))
        .isEqualTo(Instant.parse(kept.at("/0/time").asText()).plus(1, ChronoUnit.HOURS));
    assertThat(version(http.put(cell, "2", "If-None-Match", "*").ok())).isEqualTo(2);
  }

  @Test
  void anExplicitVersionMustRiseOrRepeat() {
    Reply fifth = http.put(cell + "?version=5", "5").ok();
    assertThat(version(fifth)).isEqualTo(5);
    assertThat(version(http.put(cell, "6").ok())).isEqualTo(6);

    assertRepeats(http.put(cell + "?version=5", "5"), fifth);
    http.put(cell + "?version=5", "55").problem(409, "version-conflict");
    http.put(cell + "?version=4", "4").problem(409, "version-conflict");
    assertThat(http.list(cell + "/history", "cells")).hasSize(2);
  }

  @Test
  void aVersionAboveTheHighestThatAWriteMayNameCanBeRead() {
    http.put(cell + "?version=" + CellOp.MAX_VERSION, "1").ok();
    long next = version(http.put(cell, "2").ok());
    assertThat(http.get(cell + "?version=" + next).ok().text()).isEqualTo("2");
  }

  @ParameterizedTest
  @ValueSource(strings = {"Idempotency-Key", "Cellar-Request-Id"})
  void aRetryGetsTheFirstResult(String header) {
    Reply put = http.put(cell, "{\"n\":1}", header, "a", "If-None-Match", "*").ok();
    Reply patch = http.patch(cell, "{\"n\":2}", header, "b").ok();
    Reply delete = http.delete(cell, header, "c").ok();

    assertRepeats(http.put(cell, "{\"n\":1}", header, "a", "If-None-Match", "*"), put);
    assertRepeats(http.patch(cell, "{\"n\":2}", header, "b"), patch);
    assertRepeats(http.delete(cell, header, "c"), delete);
    http.put(cell, "{\"n\":9}", header, "a").problem(409, "idempotency-conflict");
    http.put(cell, "{\"n\":2}", header, "b").problem(409, "idempotency-conflict");
    assertThat(http.list(cell + "/history", "cells")).hasSize(3);
    assertThat(http.put(row + "/other", "9", header, "a").ok().json().has("repeated")).isFalse();
  }

  @Test
  void sixteenClientsIncrementingThroughDifferentNodesLoseNothing() throws Exception {
    int each = 8;
    http.put(cell, "0").ok();
    List<Callable<Object>> clients = new ArrayList<>();
    for (int i = 0; i < 16; i++) {
      Http node = cluster.http(cluster.addresses().get(i % cluster.addresses().size()));
      clients.add(Executors.callable(() -> increment(node, each)));
    }
    try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      for (Future<Object> client : threads.invokeAll(clients)) {
        client.get();
      }
    }
    assertThat(http.list(cell + "/history", "cells").reversed())
        .map(entry -> entry.get("body").asLong())
        .isEqualTo(LongStream.rangeClosed(0, 16L * each).boxed().toList());
  }

  private void increment(Http node, int times) {
    for (int done = 0; done < times; ) {
      Reply seen = node.get(cell).ok();
      Reply write =
          node.put(cell, "" + (seen.json().asLong() + 1), "If-Match", seen.header("ETag"));
      if (write.status() == 200) {
        done++;
      } else {
        write.problem(412, "precondition-failed");
      }
    }
  }

  private static void assertRepeats(Reply retry, Reply first) {
    assertThat(retry.ok().json().path("repeated").asBoolean()).isTrue();
    assertThat(version(retry)).isEqualTo(version(first));
    assertThat(retry.header("ETag")).isEqualTo(first.header("ETag"));
  }

  private static List<String> columns(String path) {
    return http.list(path, "cells").stream()
        .map(entry -> entry.get("column").asText() + "=" + entry.get("body"))
        .toList();
  }

  private static long version(Reply write) {
    return write.json().required("version").asLong();
  }

  private static long position(Reply write) {
    return write.json().required("position").asLong();
  }

  private static Instant time(long position) {
    return Instant.EPOCH.plus(position, ChronoUnit.MICROS);
  }
}
