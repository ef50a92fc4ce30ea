package dev.cellar.unique;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.model.CellOp;
import dev.cellar.rpc.Message;
import dev.cellar.shard.cells.CellOps;
import dev.cellar.shard.intents.Resolve;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.testkit.Operator;
import dev.cellar.transaction.FrozenGateway;
import dev.cellar.util.Parallel;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Unique indexes over HTTP, on another test's cluster of two shards. Rows that start with {@code A}
 * are on one of them and those with {@code z} on the other.
 */
public abstract class UniqueIndexCases {
  private static final String EMAIL = "{'column':'c','fields':['email'],'unique':true}";

  private final LocalCluster cluster;
  private final Http http;
  private String name = "";

  protected UniqueIndexCases(LocalCluster cluster) {
    this.cluster = cluster;
    http = cluster.http();
  }

  @Test
  void everyWayOfWritingIsRefusedADuplicateAndEveryWayOfLeavingFreesIt() {
    createIndexed("ways");
    put("A1", "x").ok();
    put("z1", "y").ok();

    assertThat(duplicate(put("z2", "x"))).contains("email", "'u'");
    duplicate(http.patch(cell("z1"), json("{'email':'x'}")));
    duplicate(
        http.patch(
            cell("z1"),
            json("[{'op':'replace','path':'/email','value':'x'}]"),
            "Content-Type",
            "application/json-patch+json"));
    duplicate(http.put(cell("z2"), json("{'email':['new','x']}")));
    assertThat(codes(batch(false, op("z2", "x"), op("z3", "w"), op("A3", "v"), op("z4", "v"))))
        .isIn(List.of("409", "200", "200", "409"), List.of("409", "200", "409", "200"));
    assertThat(blamed(batch(true, op("z2", "fresh"), op("z2", "x")))).isEqualTo(1);
    assertThat(blamed(transact(op("A5", "fresh"), op("z5", "x")))).isEqualTo(1);
    blamed(transact(op("A5", "twice"), op("z5", "twice")));
    http.get(cell("A5")).expect(404);
    http.get(cell("z2")).expect(404);
    http.patch(cell("A1"), json("{'other':1}")).ok();
    http.put(Http.cell(name, "z2", "elsewhere"), json("{'email':'x'}")).ok();
    for (String nothing : List.of("{}", "{'email':null}", "{'email':[null]}", "7")) {
      http.put(cell("A6"), json(nothing)).ok();
      http.put(cell("z6"), json(nothing)).ok();
    }
    http.put(cell("A6"), json("{'email':2}")).ok();
    duplicate(http.put(cell("z6"), json("{'email':2.0}")));
    http.put(cell("z6"), json("{'email':%s}".formatted(IntStream.range(10, 111).boxed().toList())))
        .expect(413);

    put("A1", "changed").ok();
    put("z2", "x").ok();
    http.delete(cell("z2")).ok();
    put("A1", "x").ok();
    http.post("/v1/datastores/ways/rows/A1/erase", "").ok();
    http.put(cell("z7") + "?ttl=300ms", json("{'email':'x'}")).ok();
    eventually().until(() -> http.get(cell("z7")).status() == 404);
    put("A7", "x").ok();

    http.put(index(), json(EMAIL.replace("true", "false"))).problem(409, "index-exists");
    http.delete(index()).ok();
    put("z8", "x").ok();
  }

  @Test
  void writesThatStandTogetherMoveAndSwapValuesAndABatchKeepsItsOrder() {
    createIndexed("moving");
    put("A", "x").ok();
    put("z", "y").ok();

    transact(op("A", "y"), op("z", "x")).ok();
    transact(op("z2", "y"), "{'op':'delete','row':'A','column':'c'}").ok();
    assertThat(
            blamed(transact("{'op':'patch','row':'z','column':'c','body':{'n':1}}", op("A", "x"))))
        .isEqualTo(1);
    duplicate(put("A", "x"));
    duplicate(put("A", "y"));

    String patch = "{'op':'patch','row':'A9','column':'c','body':{'n':1}}";
    assertThat(codes(batch(false, op("A9", "p"), patch, op("A9", "q"), patch))).containsOnly("200");
    assertThat(http.get(cell("A9")).json()).isEqualTo(Http.parse(json("{'email':'q','n':1}")));
  }

  @Test
  void aKeyAppliesOnceAndARefusalBindsItsCopies() {
    createIndexed("keyed");
    JsonNode first = put("A", "x", "Idempotency-Key", "k").ok().json();
    assertThat(put("A", "x", "Idempotency-Key", "k").ok().json().get("position"))
        .isEqualTo(first.get("position"));
    duplicate(put("z", "x", "Cellar-Request-Id", "late"));
    put("A", "y").ok();

    duplicate(put("z", "x", "Cellar-Request-Id", "late"));
    put("z", "x").ok();
    assertThat(put("A", "x", "Idempotency-Key", "k").ok().json().get("position"))
        .isEqualTo(first.get("position"));
    assertThat(http.list(cell("A") + "/history", "cells")).hasSize(2);

    String body = transaction(op("A2", "t"), op("z2", "u"));
    http.post("/v1/transactions", body, "Idempotency-Key", "unique").ok();
    transact(op("A2", "u"), op("z2", "t")).ok();
    assertThat(
            http.post("/v1/transactions", body, "Idempotency-Key", "unique")
                .ok()
                .json()
                .get("repeated")
                .asBoolean())
        .isTrue();
  }

  @Test
  void ofRacingWritersOneWins() {
    createIndexed("racing");
    for (int round = 0; round < 6; round++) {
      String value = "v" + round % 2;
      List<String> rows =
          IntStream.range(0, 12).mapToObj(i -> (i % 2 == 0 ? "A" : "z") + i).toList();
      List<Integer> statuses =
          Parallel.map(
              rows,
              row -> {
                Http node = cluster.http(cluster.addresses().get(rows.indexOf(row) / 2 % 2));
                return (rows.indexOf(row) % 3 == 0
                        ? node.post("/v1/transactions", transaction(op(row, value)))
                        : node.put(cell(row), email(value)))
                    .status();
              });
      assertThat(statuses).containsOnly(200, 409).containsOnlyOnce(200);
      http.delete(cell(rows.get(statuses.indexOf(200)))).ok();
    }
  }

  @Test
  void aBuildUnderWritesAndAMoveClaimsEveryValue() {
    create("building");
    batch(
            false,
            IntStream.range(0, 200).mapToObj(i -> op(row(i), "old" + i)).toArray(String[]::new))
        .ok();
    http.put(index(), json(EMAIL.replace("}", ",'backfillRate':150}"))).expect(201);
    CompletableFuture<Void> moved =
        CompletableFuture.runAsync(
            () -> {
              Operator operator = new Operator(cluster);
              operator.run("pin", name, row(199), "s1");
              operator.awaitPinned(name, "s1");
            },
            Thread::startVirtualThread);
    for (int i = 0; state().equals("building"); i++) {
      put(row(i % 200), "new" + i).ok();
    }
    moved.join();

    assertThat(state()).isEqualTo("ready");
    List<String> values =
        http.list("/v1/datastores/building/rows", "cells").stream()
            .map(it -> it.at("/body/email").asText())
            .toList();
    assertThat(values).hasSize(200).anyMatch(it -> it.startsWith("new"));
    assertThat(
            codes(
                batch(false, values.stream().map(it -> op("z-" + it, it)).toArray(String[]::new))))
        .hasSize(200)
        .containsOnly("409");
  }

  @Test
  void aBuildThatFindsDuplicatesListsThemAndEnforcesNothing() {
    create("failing");
    batch(false, op("A1", "x"), op("z1", "x"), op("z2", "x"), op("A2", "y")).ok();
    http.put(index(), json(EMAIL)).expect(201);
    eventually().until(() -> !state().equals("building"));

    assertThat(state()).isEqualTo("failed");
    assertThat(http.get(index()).json().get("duplicates").toString())
        .isEqualTo(json("[['A1','z1','z2']]"));
    put("z3", "y").ok();

    List.of("z1", "z2", "z3").forEach(row -> http.delete(cell(row)).ok());
    http.delete(index()).ok();
    build();
    duplicate(put("z3", "y"));
  }

  @Test
  void aRestoredFailedIndexListsItsDuplicatesAgainAndEnforcesNothing(@TempDir Path folder) {
    create("failed");
    batch(false, op("A1", "x"), op("z1", "x"), op("A2", "y")).ok();
    http.put(index(), json(EMAIL)).expect(201);
    eventually().until(() -> state().equals("failed"));
    Operator operator = new Operator(cluster);
    operator.run("backup", folder.toString());
    operator.run("restore", folder.toString(), "--datastore", name, "--as", "failed-copy");
    name = "failed-copy";

    assertThat(state()).isEqualTo("failed");
    eventually().until(() -> http.get(index()).json().has("duplicates"));
    assertThat(http.get(index()).json().get("duplicates").toString())
        .isEqualTo(json("[['A1','z1']]"));
    put("z2", "y").ok();
    assertThat(state()).isEqualTo("failed");
  }

  @Test
  void anErasureDeletesTheClaimsOfPastValuesAndNoClaimSpellsOne() throws SQLException {
    createIndexed("erasing");
    put("A-erased", "first@example.com").ok();
    put("A-erased", "second@example.com").ok();
    http.delete(cell("A-erased")).ok();
    eventually().until(() -> liveClaims("A-erased") == 2);
    assertThat(liveClaims("example.com")).isZero();

    http.post("/v1/datastores/erasing/rows/A-erased/erase", "").ok();

    eventually().until(() -> liveClaims("A-erased") == 0);

    name = "erasing-keys";
    cluster.create(name, json("{'partitions':1,'shardKeyDelimiter':'|'}"));
    build();
    put("A-key|1", "third@example.com").ok();
    put("A-key|2", "fourth@example.com").ok();
    eventually().until(() -> liveClaims("A-key|") == 2);
    http.post("/v1/datastores/erasing-keys/keys/A-key/erase", "").ok();
    eventually().until(() -> liveClaims("A-key|") == 0);
  }

  /** How many claims have this text in their latest version, by the shards' tables. */
  private int liveClaims(String text) throws SQLException {
    int count = 0;
    for (String node : cluster.addresses().subList(0, 2)) {
      try (Connection database = cluster.connect(node);
          Statement sql = database.createStatement()) {
        ResultSet tables =
            sql.executeQuery(
                "SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'cells%claims'");
        if (tables.next()) {
          ResultSet found =
              sql.executeQuery(
                  "SELECT count(*) FROM %1$s a WHERE instr(CAST(body AS TEXT), '%2$s') AND version = (SELECT max(version) FROM %1$s WHERE row_key = a.row_key)"
                      .formatted(tables.getString(1), text));
          count += found.next() ? found.getInt(1) : 0;
        }
      }
    }
    return count;
  }

  @Test
  void aLeaderlessDatastoreRefuses() {
    name = "ring";
    cluster.create(name, json("{'mode':'leaderless','n':1,'r':1,'w':1}"));
    assertThat(http.put(index(), json(EMAIL)).problem(400, "unsupported"))
        .contains("a unique index");
    http.delete("/v1/datastores/ring").ok();
  }

  @Test
  void aStoppedCoordinatorLocksNothingAndCannotUseItsClaimLater() {
    createIndexed("stopped");
    Predicate<Message<?>> permitted =
        it ->
            it instanceof CellOps ops
                && ops.ops().stream().map(CellOp::permit).anyMatch(permit -> permit != null);
    FrozenGateway frozen = new FrozenGateway(cluster);
    Http gateway = frozen.http();

    duplicate(
        frozen.run(permitted, () -> gateway.put(cell("A"), email("x")), () -> put("z", "x").ok()));
    http.get(cell("A")).expect(404);

    // This one has committed, and a shard has yet to hear.
    String both = transaction(op("A2", "p"), op("z2", "q"));
    frozen
        .run(
            it -> it instanceof Resolve resolve && resolve.time() != Resolve.ABORTED,
            () -> gateway.post("/v1/transactions", both),
            () -> {
              duplicate(put("z3", "p"));
              duplicate(put("A3", "q"));
            })
        .ok();
  }

  private void create(String datastore) {
    name = datastore;
    cluster.create(name, json("{'partitioning':'range','partitions':2}"));
    assertThat(new Operator(cluster).partitions(name))
        .map(it -> it.get("shard").asText())
        .containsExactlyInAnyOrder("s1", "s2");
  }

  private void createIndexed(String datastore) {
    create(datastore);
    build();
  }

  private void build() {
    http.put(index(), json(EMAIL)).expect(201);
    eventually().until(() -> state().equals("ready"));
  }

  private String state() {
    return http.get(index()).ok().json().get("state").asText();
  }

  private Http.Reply put(String row, String value, String... headers) {
    return http.put(cell(row), email(value), headers);
  }

  private Http.Reply batch(boolean atomic, String... ops) {
    return http.post(
        "/v1/datastores/" + name + "/batch",
        json("{'atomic':%s,'operations':[%s]}".formatted(atomic, String.join(",", ops))));
  }

  private Http.Reply transact(String... ops) {
    return http.post("/v1/transactions", transaction(ops));
  }

  private String transaction(String... ops) {
    return json(
        List.of(ops).stream()
            .map(it -> "{'datastore':'" + name + "'," + it.substring(1))
            .collect(Collectors.joining(",", "{'operations':[", "]}")));
  }

  private String index() {
    return "/v1/datastores/" + name + "/indexes/u";
  }

  private String cell(String row) {
    return Http.cell(name, row, "c");
  }

  private static String duplicate(Http.Reply reply) {
    return reply.problem(409, "unique-violation");
  }

  private static int blamed(Http.Reply reply) {
    duplicate(reply);
    return reply.json().get("index").asInt();
  }

  private static List<String> codes(Http.Reply batch) {
    return batch
        .ok()
        .json()
        .get("results")
        .valueStream()
        .map(it -> it.get("status").asText())
        .toList();
  }

  private static String row(int number) {
    return (number % 2 == 0 ? "A" : "z") + number;
  }

  private static String op(String row, String value) {
    return "{'op':'put','row':'%s','column':'c','body':{'email':'%s'}}".formatted(row, value);
  }

  private static String email(String value) {
    return json("{'email':'" + value + "'}");
  }

  private static String json(String text) {
    return text.replace('\'', '"');
  }
}
