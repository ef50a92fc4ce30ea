package dev.cellar.acceptance;

import static dev.cellar.testkit.Http.cell;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.Http.Reply;
import dev.cellar.testkit.LocalCluster;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Datastores, scans and batches: the requests that span shards. Single quotes stand for double. */
class DatastoresTest {
  private static final String BATCH = "/v1/datastores/batches/batch";

  private static LocalCluster cluster;
  private static Http http;

  @BeforeAll
  static void start() {
    cluster = LocalCluster.unreplicated(2);
    http = cluster.http(cluster.addresses().getLast());
    cluster.create("batches", json("{'shardKeyDelimiter':':'}"));
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @Test
  void creatingIsRepeatableButNeverChangesADatastore() {
    String path = "/v1/datastores/made";
    String settings = json("{'partitions':4,'shardKeyDelimiter':'/','splitSize':'off'}");
    JsonNode made = http.put(path, settings).expect(201).json();
    assertThat(made)
        .isEqualTo(
            Http.parse(
                json(
                    """
                    {'name':'made','mode':'leader','partitioning':'hash','partitions':4,'bytes':0,
                     'shardKeyDelimiter':'/','splitSize':'off','ttl':null,'keepVersions':null,
                     'keepFor':null}\
                    """)));
    http.put(path, settings).expect(200);
    http.put(path, json("{'partitions':8}")).problem(409, "datastore-exists");
    assertThat(http.get(path).ok().json()).isEqualTo(made);
    http.get("/v1/datastores/MADE").problem(404, "datastore-not-found");
  }

  @Test
  void aNewTtlAppliesToLaterWritesOnly() {
    cluster.create("aging", "{}");
    http.put(cell("aging", "r", "before"), "1").ok();
    Reply changed = http.patch("/v1/datastores/aging", json("{'ttl':'7d'}")).ok();
    assertThat(changed.json().get("ttl").asText()).isEqualTo("7d");
    http.put(cell("aging", "r", "later"), "1").ok();
    assertThat(http.list("/v1/datastores/aging/rows/r", "cells"))
        .map(entry -> entry.has("expires"))
        .containsExactly(false, true);
  }

  @Test
  void aPatchKeepsTheExpiryThatAWriteGaveItsCell() {
    cluster.create("patched", json("{'ttl':'1d'}"));
    String row = "/v1/datastores/patched/rows/r";
    http.put(row + "/inherited", "{}").ok();
    http.put(row + "/longer?ttl=30d", "{}").ok();
    http.put(row + "/shorter?ttl=1h", "{}").ok();
    List<JsonNode> before = http.list(row, "cells");
    before.forEach(cell -> http.patch(row + "/" + cell.get("column").asText(), "{}").ok());
    List<JsonNode> after = http.list(row, "cells");
    assertThat(IntStream.range(0, 3))
        .map(i -> after.get(i).get("expires").equals(before.get(i).get("expires")))
        .containsExactly(false, true, true);
  }

  @Test
  void aDroppedDatastoreComesBackEmpty() {
    cluster.create("dropped", "{}");
    http.put(cell("dropped", "r", "c"), "1").ok();
    assertThat(names()).contains("batches", "dropped").isSorted();

    http.delete("/v1/datastores/dropped").expect(204);
    assertThat(names()).doesNotContain("dropped");
    http.get(cell("dropped", "r", "c")).problem(404, "datastore-not-found");
    http.delete("/v1/datastores/dropped").problem(404, "datastore-not-found");

    cluster.create("dropped", "{}");
    http.get(cell("dropped", "r", "c")).problem(404, "cell-not-found");
    assertThat(http.put(cell("dropped", "r", "c"), "2").ok().json().get("version").asInt()).isOne();
  }

  @Test
  void theMapCoversEveryTokenOnceAndUsesBothShards() {
    JsonNode map = http.get("/v1/datastores/batches/map").ok().json();
    String next = "";
    for (JsonNode partition : map.get("partitions")) {
      assertThat(partition.get("from").asText()).isEqualTo(next);
      next = partition.get("to").textValue();
    }
    assertThat(next).isNull();
    assertThat(map.findValuesAsText("shard")).containsOnly("s1", "s2");
    assertThat(map.findValuesAsText("leader")).hasSameElementsAs(cluster.addresses());
  }

  @Test
  void aScanReturnsEachLiveCellOnce() {
    cluster.create("scanned", "{}");
    List<String> rows = IntStream.range(0, 150).mapToObj(i -> "row" + i).toList();
    List<String> puts = rows.stream().map(row -> put(row, "1")).toList();
    http.post("/v1/datastores/scanned/batch", batch(false, puts)).ok();
    http.put(cell("scanned", "row0", "c"), "2").ok();
    http.delete(cell("scanned", "row149", "c")).ok();

    List<JsonNode> cells = http.list("/v1/datastores/scanned/rows?limit=7", "cells");
    assertThat(cells)
        .map(entry -> entry.get("row").asText())
        .containsExactlyInAnyOrderElementsOf(rows.subList(0, 149));
    assertThat(cells.stream().mapToInt(entry -> entry.get("body").asInt()).sum()).isEqualTo(150);
    assertThat(http.get("/v1/datastores/scanned/rows").ok().json().get("cells"))
        .hasSizeLessThanOrEqualTo(100);
  }

  @Test
  void aRangeDatastoreScansInKeyOrder() {
    cluster.create("ordered", json("{'partitioning':'range'}"));
    for (String row : List.of("pear", "apple", "Zebra", "fig", "figs", "éclair")) {
      http.put(cell("ordered", row, "c"), "1").ok();
    }
    assertThat(rows("/v1/datastores/ordered/rows?limit=2"))
        .containsExactly("Zebra", "apple", "fig", "figs", "pear", "éclair");
    assertThat(rows("/v1/datastores/ordered/rows?from=fig&to=pear")).containsExactly("fig", "figs");
  }

  @Test
  void eachOperationOfABatchStandsAloneAndThoseOnOneCellRunInOrder() {
    List<String> operations =
        List.of(
            put("a", "{'n':1.10}"),
            "{'op':'patch','row':'a','column':'c','body':{'m':2}}",
            "{'op':'put','row':'a','column':'c','body':0,'ifAbsent':true}",
            "{'op':'put','row':'a','column':'c','body':0,'ifMatch':1}",
            "{'op':'get','row':'a','column':'c'}",
            "{'op':'get','row':'absent','column':'c'}",
            "{'op':'put','row':'b','column':'c','body':null,'version':7,'ttl':'1h'}",
            "{'op':'put','row':'b','column':'c','body':0,'version':6}",
            "{'op':'delete','row':'b','column':'c','ifMatch':'*'}");
    Reply reply = http.post(BATCH, batch(false, operations)).expect(200);

    JsonNode results = reply.json().get("results");
    assertThat(results)
        .map(result -> result.get("status").asInt())
        .containsExactly(200, 200, 412, 412, 200, 404, 200, 409, 200);
    assertThat(results.at("/2/code").asText()).isEqualTo("precondition-failed");
    assertThat(results.at("/4/cell/version").asInt()).isEqualTo(2);
    assertThat(results.at("/8/version").asInt()).isEqualTo(8);
    assertThat(reply.text()).contains(json("{'n':1.10,'m':2}"));
  }

  @Test
  void aResentBatchWritesNothingTwice() {
    String body =
        batch(false, IntStream.range(0, 20).mapToObj(i -> put("again" + i, "1")).toList());
    JsonNode first = http.post(BATCH, body, "Idempotency-Key", "k").ok().json();
    JsonNode second = http.post(BATCH, body, "Idempotency-Key", "k").ok().json();
    assertThat(second.findValues("repeated")).hasSize(20).allMatch(JsonNode::asBoolean);
    assertThat(second.findValues("position")).isEqualTo(first.findValues("position"));
  }

  @Test
  void anAtomicBatchIsAllOrNothing() {
    String absent = "{'op':'get','row':'user:absent','column':'c'}";
    http.post(BATCH, batch(true, List.of(put("user:1", "1"), absent, put("user:2", "1")))).ok();

    String clash = "{'op':'put','row':'user:2','column':'c','body':2,'ifAbsent':true}";
    Reply failed = http.post(BATCH, batch(true, List.of(put("user:1", "2"), clash)));
    failed.problem(412, "precondition-failed");
    assertThat(failed.json().get("index").asInt()).isOne();
    assertThat(http.get(cell("batches", "user:1", "c")).ok().text()).isEqualTo("1");
    assertThat(http.get(cell("batches", "user:2", "c")).ok().text()).isEqualTo("1");
  }

  @Test
  void aFaultyBatchWritesNothing() {
    String good = put("never:1", "1");
    assertThat(http.post(BATCH, batch(true, List.of(good, put("other:1", "1")))).expect(400).text())
        .contains("shard key");
    for (String bad :
        List.of(
            put("", "1"),
            "{'op':'fetch','row':'r','column':'c'}",
            "{'op':'put','row':'r','column':'c'}",
            "{'op':'put','row':'r','column':'c','body':1,'colour':2}",
            "{'op':'put','row':'\\ud800','column':'c','body':1}",
            put("r", "{"))) {
      http.post(BATCH, batch(false, List.of(good, bad))).expect(400);
    }
    Reply tooMany = http.post(BATCH, batch(false, Collections.nCopies(1001, good)));
    assertThat(tooMany.status()).isIn(400, 413);
    assertThat(tooMany.text()).containsPattern("1,?000");
    http.get(cell("batches", "never:1", "c")).problem(404, "cell-not-found");
  }

  private static List<String> names() {
    return http.list("/v1/datastores?limit=1", "datastores").stream()
        .map(datastore -> datastore.get("name").asText())
        .toList();
  }

  private static List<String> rows(String path) {
    return http.list(path, "cells").stream().map(entry -> entry.get("row").asText()).toList();
  }

  private static String put(String row, String body) {
    return "{'op':'put','row':'" + row + "','column':'c','body':" + body + "}";
  }

  private static String batch(boolean atomic, List<String> operations) {
    return json("{'atomic':" + atomic + ",'operations':[" + String.join(",", operations) + "]}");
  }

  private static String json(String text) {
    return text.replace('\'', '"');
  }
}
