package dev.cellar.query;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.http.PageCursors;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.SortKeys;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.testkit.Operator;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Scans, finds and aggregates over HTTP, on two shards. */
class QueryTest {
  private static final long SEED = Long.getLong("cellar.seed", 14);

  private static LocalCluster cluster;

  @BeforeAll
  static void start() {
    cluster = LocalCluster.unreplicated(2);
    cluster.create("empty", "{\"shardKeyDelimiter\":\"|\"}");
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  /** Each listing begins before some writes and a change of the cluster, and ends after them. */
  @ParameterizedTest
  @CsvSource({"hash, 1", "range, null", "lookup, null"})
  void queriesEqualAPlainFilterThroughWritesExpirySplitsAndMoves(String partitioning, String keep) {
    String settings =
        "\"partitioning\":\"%s\",\"partitions\":2,\"keepVersions\":%s"
            .formatted(partitioning, keep);
    ModelledDatastore store = new ModelledDatastore(cluster, partitioning, settings, SEED);
    String path = "/v1/datastores/" + partitioning;
    Http http = cluster.http();
    List<Runnable> changes =
        List.of(
            () -> index(path, "city", "\"fields\":[\"city\",\"fare\"],\"include\":[\"tags\"]"),
            () -> {
              index(path, "fare", "\"fields\":[\"fare\"],\"partitioning\":\"range\"");
              http.post(path + "/split", "").ok();
            },
            () -> move(partitioning),
            () -> {});
    store.churn(900);
    for (Runnable change : changes) {
      List<Runnable> begun = new ArrayList<>(List.of(store.beginScan(), store.beginScan()));
      for (int i = 0; i < 12; i++) {
        begun.add(store.beginFind());
        Runnable again = store.checkAggregate();
        if (keep.equals("null") && i % 3 == 0) {
          begun.add(again);
        }
      }
      store.churn(300);
      change.run();
      begun.forEach(Runnable::run);
    }
    assertThat(store.plans)
        .anyMatch(it -> it.startsWith("[\"city\""))
        .anyMatch(it -> it.startsWith("[\"fare\""))
        .contains(
            "[null, \"all\", false, true]",
            "[null, \"all\", false, false]",
            "[null, \"shardKey\", false, false]");
  }

  @Test
  void leaderlessQueriesEqualAPlainFilter() {
    ModelledDatastore store =
        new ModelledDatastore(
            cluster, "ring", "\"mode\":\"leaderless\",\"n\":2,\"r\":2,\"w\":1", SEED);
    for (int round = 0; round < 2; round++) {
      store.churn(300);
      for (int i = 0; i < 6; i++) {
        store.beginFind().run();
        store.checkAggregate();
      }
    }
  }

  @Test
  void aQueryTakesItsOwnR() {
    cluster.create("own-r", "{\"mode\":\"leaderless\",\"n\":2,\"r\":1,\"w\":1}");
    write("own-r", 3, _ -> "\"op\":\"put\",\"body\":1");
    String count = "{\"values\":{\"n\":{\"count\":true}}}";
    assertThat(post("own-r", "aggregate?r=2", count).ok().json().at("/groups/0/values/n").asInt())
        .isEqualTo(3);
    post("own-r", "find?r=3", "{}").problem(400, "bad-request");
    post("empty", "find?r=1", "{}").problem(400, "unsupported");
  }

  @Test
  void aPageOverDeletedCellsEndsShort() {
    cluster.create("sparse", "{\"partitions\":1}");
    write("sparse", 3000, i -> "\"op\":\"put\",\"body\":1");
    write("sparse", 3000, i -> i % 100 == 0 ? "\"op\":\"get\"" : "\"op\":\"delete\"");
    JsonNode first = cluster.http().get("/v1/datastores/sparse/rows").ok().json();
    assertThat(first.get("cells").size()).isLessThan(30);
    assertThat(first.get("next").isTextual()).isTrue();
    assertThat(cluster.http().list("/v1/datastores/sparse/rows", "cells"))
        .map(it -> it.get("row").asText())
        .containsExactlyInAnyOrderElementsOf(
            IntStream.range(0, 30).mapToObj(i -> "r" + i * 100).toList());
  }

  @Test
  void aPageThatWasReadAheadLosesWhatIsErased() {
    cluster.create("ahead", "{\"partitioning\":\"range\"}");
    write("ahead", 3100, i -> "\"op\":\"put\",\"body\":1");
    String rows = "/v1/datastores/ahead/rows";
    List<String> found = new ArrayList<>();
    String after = "";
    for (int number = 1; after != null; number++) {
      JsonNode page = cluster.http().get(rows + "?limit=1000" + after).ok().json();
      found.addAll(page.findValuesAsText("row"));
      after = page.get("next").isNull() ? null : "&after=" + page.get("next").asText();
      if (number == 2) {
        cluster.http().post(rows + "/r500/erase", "").ok();
      }
    }
    assertThat(found)
        .isEqualTo(
            IntStream.range(0, 3100)
                .filter(i -> i != 500)
                .mapToObj(i -> "r" + i)
                .sorted()
                .toList());
  }

  @Test
  void pagesOfLargeCellsEndBySizeAndLoseNone() {
    cluster.create("large", "{\"partitions\":4}");
    write(
        "large",
        7,
        i ->
            "\"op\":\"put\",\"body\":{\"n\":%d,\"pad\":\"%s\"}"
                .formatted(i, "x".repeat(1_500_000)));
    for (String order : List.of("null", "\"n\"")) {
      List<Integer> found = new ArrayList<>();
      JsonNode after = null;
      do {
        JsonNode page =
            post("large", "find", "{\"orderBy\":%s,\"after\":%s}".formatted(order, after))
                .ok()
                .json();
        assertThat(page.get("cells").size()).isLessThanOrEqualTo(3);
        page.get("cells").forEach(it -> found.add(it.at("/body/n").asInt()));
        after = page.get("next");
      } while (!after.isNull());
      assertThat(order.equals("null") ? found.stream().sorted().toList() : found)
          .containsExactly(0, 1, 2, 3, 4, 5, 6);
    }
  }

  @ParameterizedTest
  @CsvSource({"false", "true"})
  void anIndexGivesTheOrderOfValuesThatItsKeysCut(boolean descending) {
    String name = "cut-" + descending;
    cluster.create(name, "{}");
    index("/v1/datastores/" + name, "k", "\"fields\":[\"k\",\"url\",\"tags\",\"more\"]");
    String many = "[" + "0,".repeat(70) + "0]";
    write(
        name,
        30,
        i ->
            "\"op\":\"put\",\"body\":{\"k\":1,\"url\":\"%s%02d\",\"tags\":%s,\"more\":%<s}"
                .formatted("x".repeat(i < 10 ? 0 : 600), i, i % 4 == 0 ? many : "0"));
    String query =
        "{\"where\":{\"k\":1},\"orderBy\":\"url\",\"limit\":4,\"descending\":" + descending;
    assertThat(
            post(name, "find", query + ",\"explain\":true}").ok().json().get("sorts").asBoolean())
        .isFalse();
    List<String> found = new ArrayList<>();
    JsonNode after = null;
    do {
      JsonNode page = post(name, "find", query + ",\"after\":" + after + "}").ok().json();
      found.addAll(page.findValuesAsText("row"));
      after = page.get("next");
    } while (!after.isNull());
    assertThat(descending ? found.reversed() : found)
        .isEqualTo(IntStream.range(0, 30).mapToObj(i -> "r" + i).toList());
  }

  /** The cursor is that of a sort which found its top cells and then ran out of time. */
  @ParameterizedTest
  @CsvSource({"leader", "leaderless"})
  void aCellThatWasErasedDuringALongSortIsLeftOut(String mode) {
    String name = "sorting-" + mode;
    cluster.create(
        name, mode.equals("leader") ? "{}" : "{\"mode\":\"leaderless\",\"n\":2,\"r\":2,\"w\":2}");
    write(name, 5, i -> "\"op\":\"put\",\"body\":{\"n\":%d}".formatted(i));
    String query = "{\"orderBy\":\"n\",\"progress\":true,\"limit\":%d,\"after\":%s}";
    JsonNode first = post(name, "find", query.formatted(4, null)).ok().json();
    String cursor = unanswered(first);
    cluster.http().post("/v1/datastores/" + name + "/rows/r1/erase", "").ok();
    cluster.http().put(Http.cell(name, "r2", "BASE"), "{\"n\":9}").ok();
    assertThat(
            post(name, "find", query.formatted(4, '"' + cursor + '"'))
                .ok()
                .json()
                .findValuesAsText("row"))
        .containsExactly("r0", "r2", "r3");
  }

  @Test
  void aCursorThatLacksItsPartsIsRefused() {
    cluster.create("hollow", "{}");
    write("hollow", 2, i -> "\"op\":\"put\",\"body\":{\"n\":1}");
    String query = "{\"orderBy\":\"n\",\"limit\":1,\"after\":%s}";
    String next = post("hollow", "find", query.formatted("null")).ok().json().get("next").asText();
    QueryCursor real = PageCursors.decode("after", next, QueryCursor.class);
    CellSource.Place nowhere = new CellSource.Place(real.place().snapshot(), List.of(), null, 0);
    for (QueryCursor hollow :
        List.of(
            new QueryCursor(real.query(), null, null, null),
            new QueryCursor(real.query(), nowhere, null, null),
            new QueryCursor(real.query(), real.place(), new Ordering.Rank(null, null), null),
            new QueryCursor(
                real.query(), real.place(), null, new Reducer.Partial(null, null, null)))) {
      post("hollow", "find", query.formatted('"' + PageCursors.encode(hollow) + '"'))
          .problem(400, "bad-request");
    }
  }

  @Test
  void aRowIsReadBackwards() {
    cluster.create("columns", "{}");
    List.of("a", "b", "c", "d", "e")
        .forEach(it -> cluster.http().put(Http.cell("columns", "r", it), "1").ok());
    String row = "/v1/datastores/columns/rows/r?limit=2&to=e";
    assertThat(cluster.http().list(row + "&descending=true", "cells"))
        .map(it -> it.get("column").asText())
        .containsExactly("d", "c", "b", "a");
    String next = cluster.http().get(row).ok().json().get("next").asText();
    cluster.http().get(row + "&descending=true&after=" + next).problem(400, "bad-request");
    cluster.http().get("/v1/datastores/columns/rows?descending=true").problem(400, "unsupported");
  }

  @Test
  void aCursorFitsOnlyItsOwnQuery() {
    cluster.create("pair", "{}");
    write("pair", 2, i -> "\"op\":\"put\",\"body\":{\"n\":1}");
    JsonNode next = post("pair", "find", "{\"limit\":1}").ok().json().get("next");
    post("pair", "find", "{\"limit\":5,\"after\":" + next + "}").ok();
    post("pair", "find", "{\"where\":{\"n\":1},\"after\":" + next + "}")
        .problem(400, "bad-request");
    post("empty", "find", "{\"after\":" + next + "}").problem(400, "bad-request");
  }

  @Test
  void besideAnIndexOnlyOneThatSparesTheSortIsSuggested() {
    cluster.create("planned", "{\"partitions\":1}");
    index("/v1/datastores/planned", "city", "\"fields\":[\"city\",\"tip\"]");
    String query = "{\"where\":{\"city\":%s},\"orderBy\":\"fare\",\"explain\":true}";
    assertThat(
            post("planned", "find", query.formatted("1")).ok().json().at("/suggestedIndex/fields"))
        .isEqualTo(Http.parse("[\"city\",\"fare\"]"));
    JsonNode several = post("planned", "find", query.formatted("{\"in\":[1,2]}")).ok().json();
    assertThat(several.get("sorts").asBoolean()).isTrue();
    assertThat(several.get("suggestedIndex").isNull()).isTrue();
  }

  @Test
  void explainSuggestsAnIndex() {
    assertThat(
            post(
                    "empty",
                    "find",
                    "{\"where\":{\"city\":\"Pune\"},\"orderBy\":\"fare\",\"explain\":true}")
                .ok()
                .json())
        .isEqualTo(
            Http.parse(
                """
                {"index":null,"reads":"all","covered":false,"sorts":true,
                 "suggestedIndex":{"fields":["city","fare"],"partitioning":"hash"}}\
                """));
  }

  @ParameterizedTest
  @CsvSource(
      delimiterString = " => ",
      textBlock =
          """
          find => [] => object
          find => {"filter":{}} => filter
          find => {"limit":1,"limit":2} => twice
          find => {"limit":0} => limit
          find => {"where":{"fare":{"over":1}}} => over
          find => {"select":"fare"} => select
          find => {"orderBy":"a..b"} => a..b
          find => {"descending":true} => descending
          find => {"shardKey":"ann|1"} => shardKey
          find => {"column":""} => column
          find => {"after":"x"} => after
          find => {"asOf":"noon"} => asOf
          aggregate => {} => values
          aggregate => {"values":{"n":{"count":false}}} => values.n
          aggregate => {"values":{"n":{"count":"*"}}} => values.n
          aggregate => {"values":{"n":{"sum":"a","max":"a"}}} => values.n
          aggregate => {"values":{"n":{"count":true}},"groupBy":[1]} => groupBy
          """)
  void aBadQueryIsRefusedByName(String route, String body, String named) {
    assertThat(post("empty", route, body).expect(400).json().get("detail").asText())
        .contains(named);
  }

  /** A cursor that carries the cells of a sorted page, and has yet to give them. */
  private static String unanswered(JsonNode page) {
    QueryCursor next = PageCursors.decode("after", page.get("next").asText(), QueryCursor.class);
    List<TopCells.Ranked> cells = new ArrayList<>();
    for (JsonNode cell : page.get("cells")) {
      Bytes row = Bytes.utf8(cell.get("row").asText());
      Bytes body = Bytes.utf8(cell.get("body").toString());
      CellKey key = new CellKey(DatastoreSettings.hash(row), row, Bytes.utf8("BASE"));
      cells.add(
          new TopCells.Ranked(
              SortKeys.of(JsonSlice.of(Bytes.utf8(cell.at("/body/n").toString()))),
              new CellVersion(key, cell.get("version").asLong(), 1, 1, 0, body.length(), body)));
    }
    return PageCursors.encode(
        new QueryCursor(
            next.query(), next.place(), null, new Reducer.Partial(cells, null, List.of())));
  }

  private static Http.Reply post(String datastore, String route, String body) {
    return cluster.http().post("/v1/datastores/" + datastore + "/" + route, body);
  }

  private static void write(String datastore, int rows, IntFunction<String> operation) {
    for (int from = 0; from < rows; from += 1000) {
      String batch =
          IntStream.range(from, Math.min(rows, from + 1000))
              .mapToObj(
                  i -> "{\"row\":\"r%d\",\"column\":\"BASE\",%s}".formatted(i, operation.apply(i)))
              .collect(Collectors.joining(",", "{\"operations\":[", "]}"));
      assertThat(post(datastore, "batch", batch).ok().json().get("results"))
          .allMatch(it -> it.get("status").asInt() == 200);
    }
  }

  /** Returns once every node would use it. */
  private static void index(String path, String name, String definition) {
    cluster.http().put(path + "/indexes/" + name, "{\"column\":\"BASE\"," + definition + "}").ok();
    String explain = "{\"explain\":true,\"where\":{\"%s\":1}}".formatted(name);
    for (String node : cluster.addresses()) {
      eventually()
          .until(() ->
              cluster
                  .http(node)
                  .post(path + "/find", explain)
                  .ok()
                  .json()
                  .get("index")
                  .asText()
                  .equals(name));
    }
  }

  /** Takes the largest shard key to each shard in turn, so it moves at least once. */
  private static void move(String datastore) {
    Operator operator = new Operator(cluster);
    for (String shard : List.of("s1", "s2")) {
      operator.run("pin", datastore, "k0|1", shard);
      operator.awaitPinned(datastore, shard);
    }
  }
}
