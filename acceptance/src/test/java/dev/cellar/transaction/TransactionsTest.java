package dev.cellar.transaction;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.model.CellOp;
import dev.cellar.shard.cells.CellOps;
import dev.cellar.shard.intents.ReadCells;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.testkit.Operator;
import dev.cellar.unique.UniqueIndexCases;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Transactions over HTTP, on two shards. In the datastore {@code d}, rows that start with {@code A}
 * are on one of them and those with {@code z} on the other.
 */
class TransactionsTest {
  private static final String TWO_RANGES = "{\"partitioning\":\"range\",\"partitions\":2}";

  private static LocalCluster cluster;
  private static Http http;

  @BeforeAll
  static void start() {
    cluster = LocalCluster.unreplicated(2);
    http = cluster.http();
    createOnBothShards("d");
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @Nested
  class UniqueIndexes extends UniqueIndexCases {
    UniqueIndexes() {
      super(cluster);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"A", "z"})
  void commitsEveryKindOfOperationAtOneTime(String side) {
    String other = side + "-kinds";
    String queue = "/v1/queues/kinds" + side;
    http.put(queue, "{\"partitions\":2}").ok();
    put("A-first" + side, "{'n':10}");
    put(other + "-gone", "1");
    JsonNode answer =
        transact(
                incr("A-first" + side, -3, ",'return':true,'where':{'n':{'gte':3}}"),
                op("put", other, ",'body':{'a':1},'ifAbsent':true,'ttl':'1h'"),
                op("patch", other, ",'body':{'b':2},'return':true"),
                op("get", other, ""),
                op("delete", other + "-gone", ""),
                op("check", other + "-never", ",'ifAbsent':true"),
                op("get", other + "-never", ""),
                "{'op':'send','queue':'kinds%s','key':'k','body':{'m':1}}".formatted(side),
                "{'op':'send','queue':'kinds%s','body':{'m':2}}".formatted(side))
            .ok()
            .json();

    JsonNode results = answer.get("results");
    assertThat(results.findValuesAsText("status"))
        .containsExactly("200", "200", "200", "200", "200", "200", "404", "200", "200");
    assertThat(results.at("/0/body").toString()).isEqualTo("{\"n\":7}");
    assertThat(results.at("/2/body").toString()).isEqualTo("{\"a\":1,\"b\":2}");
    JsonNode stored = http.get(cell(other) + "/history").ok().json().get("cells");
    assertThat(results.at("/3/cell")).isEqualTo(stored.get(0));
    assertThat(results.at("/1/position")).isEqualTo(stored.at("/1/position"));
    Instant time = Instant.parse(answer.get("time").asText());
    assertThat(stored.findValuesAsText("time")).containsOnly(answer.get("time").asText());
    assertThat(Instant.parse(stored.at("/0/expires").asText())).isEqualTo(time.plusSeconds(3600));
    assertThat(http.get(cell("A-first" + side) + "?asOf=" + time).text()).isEqualTo("{\"n\":7}");
    http.get(cell(other + "-gone") + "?asOf=" + time).expect(404);
    http.get(cell(other) + "?asOf=" + time).ok();
    Instant before = time.minusNanos(1000);
    assertThat(http.get(cell("A-first" + side) + "?asOf=" + before).text()).isEqualTo("{\"n\":10}");
    http.get(cell(other) + "?asOf=" + before).expect(404);
    Set<String> received = new HashSet<>();
    Set<String> times = new HashSet<>();
    eventually()
        .until(() -> {
          JsonNode batch = http.post(queue + "/poll", "").ok().json();
          received.addAll(batch.findValuesAsText("id"));
          times.addAll(batch.findValuesAsText("time"));
          return received.size() == 2;
        });
    assertThat(times).containsOnly(answer.get("time").asText());
    assertThat(received).containsExactlyInAnyOrderElementsOf(results.findValuesAsText("id"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"A", "z"})
  void aFailedOperationWritesNothingAndLeavesNoLock(String side) {
    String row = side + "-fails";
    put(row, "{'n':1}");
    Map<String, String> failures =
        Map.of(
            op("check", row, ",'ifAbsent':true"), "412 precondition-failed",
            incr(row, -2, ",'where':{'n':{'gte':2}}"), "412 precondition-failed",
            op("update", row, ",'body':[{'op':'remove','path':'/x'}]"), "409 patch-failed",
            op("delete", row + "-absent", ""), "404 cell-not-found",
            op("put", row, ",'body':{'n':1},'version':1"), "409 version-conflict");
    failures.forEach((failing, expected) -> {
      Http.Reply reply =
          transact(
              op("put", "A-unwritten", ",'body':1"),
              op("put", "z-unwritten", ",'body':1"),
              failing);
      assertThat(reply.status() + " " + reply.json().get("code").asText()).isEqualTo(expected);
      assertThat(reply.json().get("index").asInt()).isEqualTo(2);
    });

    Http.Reply gets =
        http.post(
            "/v1/datastores/d/batch",
            json(
                "{'operations':[{'op':'get','row':'A-unwritten','column':'c'},{'op':'get','row':'z-unwritten','column':'c'}]}"));
    assertThat(gets.json().findValuesAsText("code"))
        .containsExactly("cell-not-found", "cell-not-found");
  }

  /** Different keys put the ledger's row on either shard. */
  @Test
  void aKeyCommitsOnceAndRepeatsItsResults() {
    for (int i = 0; i < 8; i++) {
      String key = "once-" + i;
      String from = "A-" + key;
      String to = (i % 2 == 0 ? "z-" : "A2-") + key;
      put(from, "{'n':5}");
      String[] ops = {
        op("get", from, ""),
        incr(from, -5, ",'where':{'n':5},'return':true"),
        incr(to, 5, ",'ifAbsent':true"),
        op("get", to, "")
      };
      JsonNode first = keyed(key, ops).ok().json();
      put(to, "{'n':99}");

      JsonNode again = keyed(key, ops).ok().json();

      assertThat(again.get("repeated").asBoolean()).isTrue();
      again.findParents("repeated").forEach(it -> ((ObjectNode) it).remove("repeated"));
      again.get("results").forEach(it -> ((ObjectNode) it).remove("repeated"));
      assertThat(again).isEqualTo(first);
      keyed(key, incr(from, 1, ""), incr(to, 1, "")).problem(409, "idempotency-conflict");
      assertThat(http.get(cell(from)).text()).isEqualTo("{\"n\":0}");
    }
  }

  /** The rest of it stands, so the caller must not hear that nothing was written. */
  @Test
  void aRetryOfACommitIsNotRefusedOnceItsQueueIsGone() {
    http.put("/v1/queues/gone", "").ok();
    String[] ops = {incr("A-gone", 1, ""), "{'op':'send','queue':'gone','body':1}"};
    keyed("gone", ops).ok();
    http.delete("/v1/queues/gone").ok();

    assertThat(keyed("gone", ops).problem(503, "outcome-unknown")).contains("has committed");

    keyed("gone", ops[1]).problem(404, "queue-not-found");
    keyed("never", ops).problem(404, "queue-not-found");
  }

  @Test
  void aRefusalBindsOnlyTheSameOperations() {
    for (int i = 0; i < 6; i++) {
      String key = "refused-" + i;
      String[] ops = {incr("A-" + key, 1, ""), incr("z-" + key, -1, ",'ifMatch':'*'")};
      keyed(key, ops).problem(412, "precondition-failed");
      put("z-" + key, "{'n':1}");

      Http.Reply again = keyed(key, ops);

      assertThat(again.problem(412, "precondition-failed")).contains("first tried");
      assertThat(again.json().get("index").asInt()).isEqualTo(1);
      keyed(key, ops[1], ops[0]).ok();
    }
  }

  @Test
  void aRetryFindsItsOutcomeAfterThePartitionsHaveParted() {
    cluster.create("parting", "{\"partitions\":2}");
    Operator operator = new Operator(cluster);
    operator.run("pin", "parting", "moved", "s1");
    operator.awaitPinned("parting", "s1");
    String[] ops = {incr("moved", 1, "").replace("'d'", "'parting'")};
    List<JsonNode> first =
        IntStream.range(0, 8).mapToObj(i -> keyed("parting-" + i, ops).ok().json()).toList();
    operator.run("pin", "parting", "moved", "s2");
    operator.awaitPinned("parting", "s2");

    for (int i = 0; i < first.size(); i++) {
      JsonNode again = keyed("parting-" + i, ops).ok().json();
      assertThat(again.at("/results/0/position")).isEqualTo(first.get(i).at("/results/0/position"));
    }
    assertThat(http.get(Http.cell("parting", "moved", "c")).text()).isEqualTo("{\"n\":8}");
  }

  @Test
  void refusesWhatIsPastALimitOrMalformed() {
    cluster.create("ring", "{\"mode\":\"leaderless\",\"n\":1,\"r\":1,\"w\":1}");
    String write = op("put", "A-refused", ",'body':1");
    String large = "'" + "x".repeat(3 << 20) + "'";
    put("A-large", "{'a':" + large + "}");
    put("z-large", "{'a':" + large + "}");

    assertThat(
            transact(Collections.nCopies(101, write).toArray(String[]::new))
                .problem(413, "too-large"))
        .contains("100 operations");
    transact(op("put", "A-refused", ",'body':" + large), op("put", "z-refused", ",'body':" + large))
        .problem(413, "too-large");
    assertThat(
            transact(write, incr("A-large", 1, ""), incr("z-large", 1, ""))
                .problem(413, "too-large"))
        .contains("4 MiB");
    List<String> gets = new ArrayList<>(Collections.nCopies(3, op("get", "A-large", "")));
    gets.addAll(Collections.nCopies(3, op("get", "z-large", "")));
    assertThat(transact(gets.toArray(String[]::new)).problem(413, "too-large")).contains("16 MiB");
    assertThat(transact(write, write.replace("'d'", "'ring'")).problem(400, "unsupported"))
        .startsWith("operation 1: a transaction");
    transact(write, write.replace("'d'", "'none'")).problem(404, "datastore-not-found");
    transact(write, write.replace("'d'", "'cellar:ledger'")).problem(400, "bad-request");
    transact(write, "{'op':'send','queue':'none','body':1}").problem(404, "queue-not-found");
    transact().problem(400, "bad-request");
    assertThat(transact("{'op':'get','row':'r','column':'c'}").problem(400, "bad-request"))
        .contains("datastore is missing");
    assertThat(transact("{'op':'send','queue':'q','row':'r','body':1}").problem(400, "bad-request"))
        .contains("a send takes no row");
    assertThat(transact("{'op':'publish','queue':'q','body':1}").problem(400, "bad-request"))
        .contains("check, send, not 'publish'");
    assertThat(
            transact(op("put", "A-refused", ",'body':1,'idempotencyKey':'k'"))
                .problem(400, "bad-request"))
        .contains("Idempotency-Key");
    http.post("/v1/datastores/d/batch", json("{'operations':[" + write + "]}"))
        .problem(400, "unknown-parameter");
    http.get(cell("A-refused")).expect(404);
    transact(write.replace("refused", "accepted"), incr("z-large", 1, "")).ok();
  }

  @Test
  void locksAbsentLookupKeysAndFollowsANameToItsNewDatastore() {
    for (int round = 0; round < 2; round++) {
      cluster.create("looked", "{\"partitioning\":\"lookup\",\"partitions\":2}");
      String check = op("check", "k", ",'ifAbsent':true").replace("'d'", "'looked'");
      transact(check, op("get", "A-looked", "")).ok();
      transact(check, incr("A-looked", 1, "")).ok();
      http.put(Http.cell("looked", "k", "c"), "1").ok();
      transact(check, incr("A-looked", 1, "")).expect(412);
      transact(check).expect(412);
      http.delete("/v1/datastores/looked").ok();
    }
  }

  @Test
  void aMalformedOperationIsNamedByItsIndex() {
    String get = "{'op':'get','row':'r','column':'c'}";
    for (Http.Reply reply :
        List.of(
            transact(op("get", "r", ""), get),
            transact(op("get", "r", ""), op("put", "r", ",'body':1,'colour':1")),
            http.post("/v1/datastores/d/batch", body(get, "{'op':'get'}")),
            http.post(
                "/v1/datastores/d/batch",
                body(get, "{'op':'check','row':'r','column':'c','ifAbsent':true}")))) {
      assertThat(reply.expect(400).json().path("index").asInt()).as(reply::toString).isEqualTo(1);
    }
  }

  @Test
  void aReadPlacesNoLookupKeyThoughAnotherIsPlacedMeanwhile() {
    cluster.create("placed", "{\"partitioning\":\"lookup\",\"partitions\":2}");
    String gets =
        body(op("get", "raced", ""), op("get", "never", "")).replace("\"d\"", "\"placed\"");
    FrozenGateway gateway = new FrozenGateway(cluster);
    AtomicBoolean wrote = new AtomicBoolean();

    Http.Reply reply =
        gateway.run(
            message -> {
              if (message instanceof CellOps sent && CellOp.anyWrites(sent.ops())) {
                wrote.set(true);
              }
              return message instanceof ReadCells;
            },
            () -> gateway.http().post("/v1/transactions", gets),
            () -> http.put(Http.cell("placed", "raced", "c"), "1").ok());

    assertThat(reply.ok().json().findValuesAsText("status")).containsExactly("200", "404");
    assertThat(wrote).isFalse();
  }

  @Test
  void sixteenCallersOnTwoHotAccountsAllFinishAndEveryReadTotalsTheSame() throws Exception {
    createOnBothShards("bank");
    http.put(
            "/v1/datastores/bank/indexes/kind",
            json("{'column':'c','fields':['kind'],'include':['n']}"))
        .ok();
    http.put(Http.cell("bank", "A", "c"), json("{'kind':1,'n':100}")).ok();
    http.put(Http.cell("bank", "z", "c"), json("{'kind':1,'n':100}")).ok();
    eventually()
        .until(() ->
            http.post("/v1/datastores/bank/indexes/kind/query", json("{'where':{'kind':1}}"))
                    .status()
                == 200);
    String since = Instant.now().toString();
    List<Supplier<Http.Reply>> reads =
        List.of(
            () -> transact(inBank(op("get", "A", "")), inBank(op("get", "z", ""))),
            () -> http.get("/v1/datastores/bank/rows"),
            () -> http.get("/v1/datastores/bank/rows?consistency=stale"),
            () -> http.get("/v1/datastores/bank/rows?asOf=" + Instant.now()),
            () -> http.post("/v1/datastores/bank/find", json("{'column':'c'}")),
            () ->
                http.post(
                    "/v1/datastores/bank/find",
                    json("{'column':'c','where':{'kind':1},'select':['n']}")),
            () ->
                http.post(
                    "/v1/datastores/bank/aggregate",
                    json("{'column':'c','values':{'n':{'sum':'n'}}}")),
            () ->
                http.post("/v1/datastores/bank/indexes/kind/query", json("{'where':{'kind':1}}")));

    try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
      List<Future<?>> callers =
          IntStream.range(0, 16).<Future<?>>mapToObj(i -> threads.submit(() -> pay(i))).toList();
      do {
        for (Supplier<Http.Reply> read : reads) {
          Http.Reply reply = read.get().ok();
          assertThat(reply.json().findValues("n").stream().mapToInt(JsonNode::asInt).sum())
              .as(reply::toString)
              .isEqualTo(200);
        }
      } while (!callers.stream().allMatch(Future::isDone));
      for (Future<?> caller : callers) {
        caller.get();
      }
    }

    assertThat(http.get(Http.cell("bank", "A", "c")).header("Cellar-Version")).isEqualTo("161");
    assertThat(http.list("/v1/transactions?limit=70&shard=s2&since=" + since, "transactions"))
        .filteredOn(it -> it.get("datastores").toString().equals("[\"bank\"]"))
        .hasSize(160);
  }

  private static void pay(int caller) {
    Http node = cluster.http(cluster.addresses().get(caller % 2));
    String from = inBank(incr(caller < 8 ? "A" : "z", -1, ""));
    String to = inBank(incr(caller < 8 ? "z" : "A", 1, ""));
    for (int i = 0; i < 10; i++) {
      node.post("/v1/transactions", body(from, to), "Cellar-Request-Id", caller + "/" + i).ok();
    }
  }

  private static void createOnBothShards(String datastore) {
    cluster.create(datastore, TWO_RANGES);
    assertThat(new Operator(cluster).partitions(datastore))
        .map(it -> it.get("shard").asText())
        .containsExactlyInAnyOrder("s1", "s2");
  }

  private static String inBank(String op) {
    return op.replace("'d'", "'bank'");
  }

  private static String op(String kind, String row, String more) {
    return "{'op':'%s','datastore':'d','row':'%s','column':'c'%s}".formatted(kind, row, more);
  }

  private static String incr(String row, int by, String more) {
    return op(
        "update", row, ",'body':[{'op':'incr','path':'/n','value':%d}]%s".formatted(by, more));
  }

  private static Http.Reply transact(String... ops) {
    return http.post("/v1/transactions", body(ops));
  }

  private static Http.Reply keyed(String key, String... ops) {
    return http.post("/v1/transactions", body(ops), "Idempotency-Key", key);
  }

  private static String body(String... ops) {
    return json("{'operations':[" + String.join(",", ops) + "]}");
  }

  private static void put(String row, String body) {
    http.put(cell(row), json(body)).ok();
  }

  private static String cell(String row) {
    return Http.cell("d", row, "c");
  }

  private static String json(String text) {
    return text.replace('\'', '"');
  }
}
