package dev.cellar.index;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Indexes on two shards, as users meet them. */
class IndexTest {
  private static final String RANGED = ",\"partitioning\":\"range\"";
  private static LocalCluster cluster;

  @BeforeAll
  static void start() {
    cluster = LocalCluster.unreplicated(2);
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @ParameterizedTest
  @CsvSource({"hash, 1", "range, 2", "lookup, 3"})
  void queriesEqualAFilteredScan(String partitioning, long seed) {
    churnAndCompare(
        Indexed.create(
            cluster,
            partitioning,
            "{\"partitioning\":\"%s\",\"partitions\":4,\"keepVersions\":1}"
                .formatted(partitioning)),
        seed,
        false);
  }

  @Test
  void longValuesAndLargeArraysComeInOrder() {
    churnAndCompare(Indexed.create(cluster, "long", "{\"partitions\":4}"), 5, true);
  }

  @Test
  void aWriteWithTooManyValuesForAnIndexIsRefusedByItself() {
    Indexed data = Indexed.create(cluster, "crowded", "{\"partitions\":1}");
    data.define("i", List.of("k"), "").ok();
    data.awaitReady("i");
    String many = "{\"k\":[" + "1,".repeat(ValueLimit.MAX_VALUES) + "1]}";
    String batch =
        """
        {"operations":[{"op":"put","row":"a","column":"BASE","body":%s},
        {"op":"patch","row":"b","column":"BASE","body":%s},{"op":"put","row":"c","column":"NOTES","body":%<s}]}
        """
            .formatted(many.replaceFirst("1,", ""), many);

    cluster.http().put(Http.cell("crowded", "b", "BASE"), many).problem(413, "too-large");
    assertThat(
            cluster.http().post("/v1/datastores/crowded/batch", batch).ok().json().get("results"))
        .map(result -> result.get("status").asInt())
        .containsExactly(200, 413, 200);
    assertThat(data.rows("i", "{\"k\":1}")).containsExactly("a");
  }

  @ParameterizedTest
  @MethodSource("dev.cellar.testkit.DatabaseServer#engines")
  void queriesEqualAFilteredScanOnAServer(DatabaseServer.Engine engine) {
    try (LocalCluster one = LocalCluster.of(1, engine)) {
      churnAndCompare(Indexed.create(one, "cells", "{}"), 4, false);
    }
  }

  @Test
  void aStrongQuerySeesTheWriteBeforeItAndAStaleOneNeverAnOldValue() {
    Indexed data = withIndex("fresh", "n");
    for (int n = 1; n <= 20; n++) {
      data.put("row", "{\"n\":" + n + "}");
      assertThat(
              data.ask("i", "{\"where\":{\"n\":%d},\"consistency\":\"stale\"}".formatted(n - 1))
                  .ok()
                  .json()
                  .get("cells"))
          .isEmpty();
      assertThat(data.rows("i", "{\"n\":" + n + "}")).containsExactly("row");
    }
    assertThat(data.describe("i").get("lagMillis").asText()).isEqualTo("0");
  }

  @Test
  void aCellThatMatchesThroughoutIsFoundWhileALaterFieldChanges() {
    Indexed data = withIndex("moving", "k", "n");
    data.put("row", "{\"k\":1,\"n\":0}");
    assertThat(data.rows("i", "{\"k\":1}")).containsExactly("row");
    CompletableFuture<Void> writer =
        CompletableFuture.runAsync(
            () ->
                IntStream.range(1, 60)
                    .forEach(n -> data.put("row", "{\"k\":1,\"n\":" + n % 10 + "}")),
            Thread::startVirtualThread);
    do {
      assertThat(data.rows("i", "{\"k\":1}")).containsExactly("row");
    } while (!writer.isDone());
    writer.join();
  }

  @ParameterizedTest
  @CsvSource({"hash, false", "lookup, true"})
  void aCellThatMatchesThroughoutIsOnExactlyOnePage(String partitioning, boolean descending) {
    Indexed data =
        Indexed.create(
            cluster,
            "paged-" + partitioning,
            "{\"partitioning\":\"%s\",\"partitions\":4,\"keepVersions\":1}"
                .formatted(partitioning));
    data.define("i", List.of("city", "fare"), "").ok();
    data.awaitReady("i");
    IntStream.range(0, 10).forEach(n -> data.put("t" + n, "{\"city\":1,\"fare\":" + n + "}"));
    Random random = new Random(1);
    List<String> rows = new ArrayList<>();
    JsonNode after = null;
    do {
      JsonNode page =
          data.ask(
                  "i",
                  "{\"where\":{\"city\":1},\"limit\":2,\"descending\":%s,\"after\":%s}"
                      .formatted(descending, after))
              .ok()
              .json();
      rows.addAll(page.get("cells").findValuesAsText("row"));
      after = page.get("next");
      cluster.http().delete(Http.cell(data.datastore(), "t4", "BASE"));
      data.put("t5", "{\"city\":2}");
      for (int n : List.of(0, 1, 2, 3, 6, 7, 8, 9)) {
        data.put("t" + n, "{\"city\":1,\"fare\":" + random.nextInt(-5, 15) + "}");
      }
      assertThat(data.rows("i", "{\"city\":1}")).hasSize(8);
    } while (!after.isNull());
    assertThat(descending ? rows.reversed() : rows)
        .containsExactly("t0", "t1", "t2", "t3", "t6", "t7", "t8", "t9");
  }

  @Test
  void extremeValuesAreFoundAndHoldNothingUp() {
    Indexed data = withIndex("extremes", "k", "v", "w");
    String text = "x".repeat(1 << 20);
    String digits = "7".repeat(900);
    String many = IntStream.range(0, 5000).boxed().toList().toString();
    data.put("text1", "{\"k\":1,\"v\":\"" + text + "1\"}");
    data.put("text2", "{\"k\":1,\"v\":\"" + text + "2\"}");
    data.put("digits", "{\"k\":1,\"v\":" + digits + "}");
    data.put("power", "{\"k\":1,\"v\":1e999999999}");
    data.put("tower", "{\"k\":1,\"v\":1e" + digits + "}");
    data.put("endless", "{\"k\":2,\"v\":%1$se%1$s}".formatted("7".repeat(1 << 20)));
    data.put("object", "{\"k\":{\"x\":1,\"y\":2}}");
    data.put("wide", "{\"k\":%1$s,\"v\":%1$s,\"w\":%1$s}".formatted(many));
    data.put("r".repeat(1024), "{\"k\":\"%1$s\",\"v\":\"%1$s\",\"w\":\"%1$s\"}".formatted(text));

    assertThat(data.rows("i", "{\"k\":1,\"v\":\"" + text + "2\"}")).containsExactly("text2");
    assertThat(data.rows("i", "{\"k\":1,\"v\":{\"lt\":\"" + text + "2\"}}"))
        .containsExactly("text1");
    assertThat(data.rows("i", "{\"k\":1,\"v\":{\"gt\":4998}}"))
        .containsExactly("wide", "digits", "power", "tower");
    assertThat(data.ask("i", "{\"where\":{\"k\":2,\"v\":{\"gt\":1e999999999}}}").ok().text())
        .contains("endless");
    assertThat(data.rows("i", "{\"k\":1,\"v\":10e999999998}")).containsExactly("power");
    assertThat(data.rows("i", "{\"k\":{\"eq\":{\"y\":2.0,\"x\":1}}}")).containsExactly("object");
    assertThat(data.rows("i", "{\"k\":4999,\"v\":17,\"w\":4321}")).containsExactly("wide");
    assertThat(data.rows("i", "{\"k\":4999,\"v\":17,\"w\":5000}")).isEmpty();
    assertThat(data.rows("i", "{\"k\":\"" + text + "\"}")).containsExactly("r".repeat(1024));
    data.put("wide", "{\"k\":3}");
    data.put("text1", "{}");
    assertThat(data.rows("i", "{\"k\":4999}")).isEmpty();
    data.assertVerifies("i");
  }

  @Test
  void pagesOfLargeCellsEndEarlyAndSkipNothing() {
    Indexed data = withIndex("large", "k");
    List<String> rows = IntStream.range(10, 14).mapToObj(i -> "r" + i).toList();
    rows.forEach(row -> data.put(row, "{\"k\":1,\"pad\":\"" + "x".repeat(2 << 20) + "\"}"));
    JsonNode first = data.ask("i", "{\"where\":{\"k\":1}}").ok().json();
    assertThat(first.get("cells")).hasSize(1);
    assertThat(data.rows("i", "{\"k\":1}")).isEqualTo(rows);
  }

  @Test
  void aQueryThatTheIndexCannotAnswerIsRefused() {
    Indexed data = withIndex("refusals", "city", "driver.id", "fare");
    for (String where :
        List.of(
            "{}",
            "[]",
            "{\"fare\":1}",
            "{\"city\":{\"gt\":\"a\"}}",
            "{\"city\":\"a\",\"fare\":1}",
            "{\"city\":\"a\",\"tip\":1}")) {
      assertThat(data.ask("i", "{\"where\":" + where + "}").problem(400, "bad-request"))
          .contains("needs one value for 'city'", "'driver.id', then 'fare'");
    }
    for (String condition :
        List.of(
            "[1]",
            "{}",
            "{\"ne\":1}",
            "{\"gt\":1,\"lt\":\"z\"}",
            "{\"gt\":null}",
            "{\"eq\":1,\"gt\":0}")) {
      assertThat(
              data.ask("i", "{\"where\":{\"city\":\"a\",\"driver.id\":" + condition + "}}")
                  .problem(400, "bad-request"))
          .startsWith("the condition on 'driver.id'");
    }
    assertThat(data.ask("i", "{\"order\":1}").problem(400, "unknown-parameter"))
        .contains("'order'");
    data.ask("i", "{\"where\":{\"city\":1},\"limit\":0}").problem(400, "bad-request");
    data.ask("none", "{}").problem(404, "index-not-found");
    new Indexed(cluster, "none").ask("i", "{}").problem(404, "datastore-not-found");

    data.put("one", "{\"city\":1}");
    data.put("two", "{\"city\":1}");
    JsonNode next = data.ask("i", "{\"where\":{\"city\":1},\"limit\":1}").ok().json().get("next");
    assertThat(
            data.ask("i", "{\"where\":{\"city\":2},\"after\":" + next + "}")
                .problem(400, "bad-request"))
        .contains("another query");
  }

  @Test
  void aDefinitionIsCheckedAndNeverChanges() {
    Indexed data = withIndex("definitions", "a");
    data.define("i", List.of("a"), "").expect(200);
    data.define("i", List.of("b"), "").problem(409, "index-exists");
    data.define("i", List.of("a"), RANGED).problem(409, "index-exists");
    for (List<String> fields :
        List.of(List.of(""), List.of("a..b"), List.of("a", "a"), List.of("abcdefghi".split("")))) {
      data.define("j", fields, "").problem(400, "bad-request");
    }
    data.define("j", List.of("a"), ",\"partitioning\":\"lookup\"").problem(400, "bad-request");
    assertThat(cluster.http().list("/v1/datastores/definitions/indexes", "indexes")).hasSize(1);
  }

  @Test
  void aDroppedIndexLeavesNothingAndItsNameIsFree() throws SQLException {
    Indexed data = Indexed.create(cluster, "dropping", "{}");
    data.define("doomed", List.of("a"), "").ok();
    data.put("row", "{\"a\":1,\"b\":2}");
    assertThat(data.rows("doomed", "{\"a\":1}")).containsExactly("row");
    String table = "name LIKE '%_dropping_index_doomed'";
    String notes =
        "SELECT name FROM cellar_state WHERE CAST(name AS TEXT) LIKE 'note/%/index/doomed/%'";
    eventually().until(() -> !data.sql(notes).isEmpty());

    cluster.http().delete(data.path("doomed")).expect(204);
    data.ask("doomed", "{\"where\":{\"a\":1}}").problem(404, "index-not-found");
    eventually()
        .until(() ->
            data.sql(notes).isEmpty()
                && data.sql("SELECT name FROM sqlite_master WHERE " + table).isEmpty());

    data.define("doomed", List.of("b"), "").expect(201);
    data.awaitReady("doomed");
    assertThat(data.rows("doomed", "{\"b\":2}")).containsExactly("row");
    cluster.http().delete("/v1/datastores/dropping").ok();
    cluster.create("dropping", "{}");
    data.ask("doomed", "{\"where\":{\"b\":2}}").problem(404, "index-not-found");
  }

  @Test
  void verifyFindsDamageToTheTable() throws SQLException {
    Indexed data = withIndex("damage", "a");
    data.put("lost", "{\"a\":1}");
    data.put("moved", "{\"a\":2}");
    data.put("moved", "{\"a\":3}");
    data.assertVerifies("i");
    data.put("moved", "{\"a\":4}");
    data.assertVerifies("i");
    String table =
        data.sql("SELECT name FROM sqlite_master WHERE name LIKE 'entries_%_damage_index_i'")
            .getFirst();
    data.sql("UPDATE " + table + " SET dead = 0, expires = 0 WHERE dead = 1");
    data.sql("DELETE FROM " + table + " WHERE CAST(col AS TEXT) = 'lost'");
    assertThat(data.verify("i", "missing")).containsExactly("lost");
    assertThat(data.verify("i", "stray")).containsExactly("moved");
    assertThat(data.rows("i", "{\"a\":3}")).isEmpty();
  }

  @Test
  void erasingARowTakesItOutOfTheIndex() {
    Indexed data = withIndex("erasing", "a");
    data.put("gone", "{\"a\":1}");
    data.put("kept", "{\"a\":1}");
    cluster.http().post("/v1/datastores/erasing/rows/gone/erase", "").ok();
    assertThat(data.rows("i", "{\"a\":1}")).containsExactly("kept");
    data.assertVerifies("i");
  }

  @Test
  void aCoveredFindReadsTheEntriesAloneAndErasureClearsThem() throws SQLException {
    Indexed data =
        Indexed.create(cluster, "covered", "{\"partitioning\":\"lookup\",\"partitions\":2}");
    data.define("i", List.of("k"), ",\"include\":[\"v\"]").ok();
    data.awaitReady("i");
    String large = "x".repeat(EntryMaker.MAX_EXCERPT_BYTES);
    data.put("a", "{\"k\":1,\"v\":\"old\"}");
    data.put("a", "{\"k\":1,\"v\":\"new\",\"other\":\"unkept\"}");
    data.put("b", "{\"k\":1,\"v\":\"secret\"}");
    data.put("c", "{\"k\":1,\"v\":\"" + large + "\"}");
    data.put("e", "{\"k\":2,\"v\":\"cell\"}");
    cluster
        .http()
        .put(Http.cell("covered", "d", "BASE") + "?ttl=1s", "{\"k\":1,\"v\":\"brief\"}")
        .ok();
    data.assertVerifies("i");
    eventually().until(() -> cluster.http().get(Http.cell("covered", "d", "BASE")).status() == 404);
    assertThat(selected(1).findValuesAsText("v")).containsExactly("new", "secret", large);
    assertThat(selected(1).get(0).get("version").asInt()).isEqualTo(2);

    String table =
        data.sql("SELECT name FROM sqlite_master WHERE name LIKE 'entries_%_covered_index_i'")
            .getFirst();
    String holding = "SELECT col FROM " + table + " WHERE instr(body, CAST('%s' AS BLOB))";
    assertThat(data.sql(holding.formatted("secret"))).containsExactly("b");
    assertThat(data.sql(holding.formatted("unkept"))).isEmpty();
    cluster.http().post("/v1/datastores/covered/rows/d/erase", "").ok();
    assertThat(data.sql(holding.formatted("brief"))).as("it expired before its erasure").isEmpty();
    cluster.http().post("/v1/datastores/covered/rows/b/erase", "").ok();
    assertThat(selected(1).findValuesAsText("v")).containsExactly("new", large);
    eventually().until(() -> data.sql(holding.formatted("secret")).isEmpty());

    // Only an answer that comes from the entry can show a change made to the entry alone.
    data.sql("UPDATE " + table + " SET body = unhex(replace(hex(body), hex('cell'), hex('kept')))");
    assertThat(selected(2).findValuesAsText("v")).containsExactly("kept");
    assertThat(data.verify("i", "missing")).containsExactly("e");
  }

  @Test
  @Tag("slow")
  void deadAndExpiredEntriesArePurged() throws SQLException {
    Indexed data = withIndex("swept", "k");
    cluster.http().put(Http.cell("swept", "brief", "BASE") + "?ttl=2s", "{\"k\":1}").ok();
    data.put("moved", "{\"k\":1}");
    data.put("moved", "{\"k\":2}");
    data.assertVerifies("i");
    String table =
        data.sql("SELECT name FROM sqlite_master WHERE name LIKE 'entries_%_swept_index_i'")
            .getFirst();
    String rows = "SELECT dead || CAST(col AS TEXT) FROM " + table;
    assertThat(data.sql(rows)).containsExactlyInAnyOrder("0brief", "0moved", "1moved");
    eventually()
        .atMost(Duration.ofMinutes(3))
        .until(() -> data.sql(rows).equals(List.of("0moved")));
    assertThat(data.rows("i", "{\"k\":2}")).containsExactly("moved");
  }

  @Test
  @Tag("slow")
  void aPageGetsPastARemovedEntryBeforeManyLargeCells() {
    Indexed data =
        Indexed.create(cluster, "heavy", "{\"partitioning\":\"lookup\",\"partitions\":1}");
    data.define("i", List.of("k"), "").ok();
    data.awaitReady("i");
    data.put("a", "{\"k\":1}");
    data.put("b", "{\"k\":1}");
    for (int i = 0; i < 25; i++) {
      data.put("c" + i, "{\"k\":1,\"pad\":\"" + "x".repeat(4_000_000) + "\"}");
    }
    String path = "/v1/datastores/heavy/find";
    String find = "{\"where\":{\"k\":1},\"select\":[],\"limit\":%d,\"after\":%s}";
    JsonNode next = cluster.http().post(path, find.formatted(1, null)).ok().json().get("next");
    data.put("b", "{\"k\":2}");
    assertThat(data.rows("i", "{\"k\":2}")).containsExactly("b");

    JsonNode page = cluster.http().post(path, find.formatted(100, next)).ok().json();

    assertThat(page.get("cells").findValuesAsText("row")).startsWith("b");
    cluster.http().delete("/v1/datastores/heavy").ok();
  }

  private static JsonNode selected(int k) {
    String find =
        "{\"where\":{\"k\":%d},\"select\":[\"v\"],\"consistency\":\"stale\"}".formatted(k);
    return cluster.http().post("/v1/datastores/covered/find", find).ok().json().get("cells");
  }

  private static void churnAndCompare(Indexed data, long seed, boolean longValues) {
    Samples samples = new Samples(new Random(seed), longValues);
    data.define("hash", Samples.FIELDS, "").expect(201);
    data.churn(samples, 400, 150);
    data.define("range", Samples.FIELDS, RANGED).expect(201);
    int found = 0;
    for (int round = 0; round < 3; round++) {
      data.churn(samples, 150, 150);
      data.awaitReady("range");
      found += data.assertQueriesEqualScan(samples, 20);
    }
    assertThat(found).isGreaterThan(100);
    data.assertVerifies("hash");
    data.assertVerifies("range");
  }

  private static Indexed withIndex(String datastore, String... fields) {
    Indexed data = Indexed.create(cluster, datastore, "{\"partitions\":4}");
    assertThat(data.define("i", List.of(fields), "").expect(201).json().get("state").asText())
        .isEqualTo("ready");
    return data;
  }
}
