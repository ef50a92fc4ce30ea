package dev.cellar.query;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.query.PlainQuery.Cell;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.Http;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;

/** A datastore under random writes, beside a map of what it must hold. */
final class ModelledDatastore {
  static final int KEYS = 6;

  /** Each answer to {@code explain} so far, without its suggestion. */
  final Set<String> plans = new HashSet<>();

  private final Cluster cluster;
  private final String path;
  private final Random random;
  private final boolean leaderless;
  private final boolean ranged;
  private final Map<String, Cell> model = new HashMap<>();
  private int turn;

  ModelledDatastore(Cluster cluster, String name, String settings, long seed) {
    this.cluster = cluster;
    path = "/v1/datastores/" + name;
    random = new Random(seed);
    leaderless = settings.contains("leaderless");
    ranged = settings.contains("range");
    cluster.create(name, "{\"shardKeyDelimiter\":\"|\",%s}".formatted(settings));
  }

  /** Puts and deletes. It returns once those with a short lifetime have expired. */
  void churn(int writes) {
    List<String> operations = new ArrayList<>();
    Set<String> expiring = new HashSet<>();
    for (int i = 0; i < writes; i++) {
      // Key k0 is large enough to be worth moving, and one of its cells has a long history.
      int key = random.nextInt(3) == 0 ? 0 : random.nextInt(KEYS);
      int number = i % 8 == 0 ? 0 : random.nextInt(70);
      String row = i % 8 == 0 ? "k0|hot" : number == 0 ? "k" + key : "k" + key + "|" + number;
      String column = random.nextInt(10) == 0 ? "NOTES" : "BASE";
      String cell = "\"row\":\"%s\",\"column\":\"%s\"".formatted(row, column);
      String body = PlainQuery.body(random);
      int fate = random.nextInt(12);
      expiring.remove(cell);
      model.remove(row + "/" + column);
      if (fate == 0) {
        operations.add("{\"op\":\"delete\",%s}".formatted(cell));
        continue;
      }
      String ttl = fate == 1 ? ",\"ttl\":\"30ms\"" : fate == 2 ? ",\"ttl\":\"1h\"" : "";
      operations.add("{\"op\":\"put\",%s,\"body\":%s%s}".formatted(cell, body, ttl));
      if (fate == 1) {
        expiring.add(cell);
      } else {
        model.put(row + "/" + column, new Cell(row, column, PlainQuery.exact(body)));
      }
    }
    assertThat(batch(operations)).isSubsetOf(200, 404);
    List<String> gets = expiring.stream().map("{\"op\":\"get\",%s}"::formatted).toList();
    eventually().until(() -> gets.isEmpty() || batch(gets).equals(Set.of(404)));
  }

  /** Reads the first page of a scan. What it returns reads the rest, and checks it all. */
  Runnable beginScan() {
    boolean descending = ranged && random.nextBoolean();
    String query =
        path + "/rows?limit=%d&descending=%s".formatted(20 + random.nextInt(150), descending);
    List<Cell> expected = inKeyOrder(List.copyOf(model.values()), descending);
    Function<String, JsonNode> fetch =
        after ->
            PlainQuery.exact(
                anyNode().get(query + (after == null ? "" : "&after=" + after)).ok().text());
    JsonNode first = fetch.apply(null);
    return () -> assertCells(query, rest(first, fetch), expected, ranged);
  }

  /** The same for a find. */
  Runnable beginFind() {
    PlainQuery query = PlainQuery.random(random, KEYS);
    boolean sorted = random.nextInt(3) == 0;
    boolean keyOrder = !sorted && (query.shardKey() != null || ranged);
    boolean descending = (sorted || (keyOrder && !leaderless)) && random.nextBoolean();
    boolean selects = random.nextBoolean();
    List<Cell> expected =
        inKeyOrder(query.cells(model.values()), descending).stream()
            .map(it ->
                selects
                    ? new Cell(
                        it.row(),
                        it.column(),
                        ((ObjectNode) it.body().deepCopy()).retain("fare", "tags"))
                    : it)
            .toList();
    int limit = 1 + expected.size() / (1 + random.nextInt(6));
    ObjectNode request = query.request().put("limit", limit).put("descending", descending);
    request.put("orderBy", sorted ? "fare" : null);
    if (selects) {
      request.putArray("select").add("fare").add("tags");
    }
    ObjectNode plan = (ObjectNode) post("/find", request.deepCopy().put("explain", true));
    boolean scans = plan.get("index").isNull();
    plans.add(
        PlainQuery.line(
            plan.get("index"), plan.get("reads"), plan.get("covered"), plan.get("sorts")));
    Function<String, JsonNode> fetch =
        after -> {
          JsonNode page = post("/find", request.deepCopy().put("after", after));
          assertThat(page.get("cells").size()).isLessThanOrEqualTo(limit);
          return page;
        };
    JsonNode first = fetch.apply(null);
    return () -> {
      List<Cell> found = rest(first, fetch);
      assertCells(request + " by " + plan, found, expected, keyOrder && scans);
      if (sorted) {
        assertThat(found.stream().map(it -> query.fare(it.body(), descending)))
            .as("%s by %s", request, plan)
            .isSortedAccordingTo(descending ? PlainQuery.VALUES.reversed() : PlainQuery.VALUES);
      }
    };
  }

  /** Checks an aggregate now. What it returns asks for that moment again. */
  Runnable checkAggregate() {
    PlainQuery query = PlainQuery.random(random, KEYS);
    String field = new String[] {null, "city", "tags", "fare", "driver.id"}[random.nextInt(5)];
    ObjectNode request = query.request();
    if (field != null) {
      request.putArray("groupBy").add(field);
    }
    ObjectNode values = request.putObject("values");
    values.putObject("count").put("count", true);
    List.of("sum", "min", "max", "avg").forEach(it -> values.putObject(it).put(it, "fare"));
    List<String> expected = PlainQuery.groups(query.cells(model.values()), field);
    JsonNode asOf = assertGroups(request, field, expected).get("asOf");
    assertThat(asOf.isNull()).isEqualTo(leaderless);
    return () -> assertGroups(request.set("asOf", asOf), field, expected);
  }

  private JsonNode assertGroups(ObjectNode request, String field, List<String> expected) {
    JsonNode answer = post("/aggregate", request);
    assertThat(
            answer
                .get("groups")
                .valueStream()
                .map(group -> {
                  List<JsonNode> all =
                      new ArrayList<>(List.of(group.get("key").path(String.valueOf(field))));
                  group.get("values").forEach(all::add);
                  return PlainQuery.line(all.toArray(JsonNode[]::new));
                }))
        .as("%s", request)
        .isEqualTo(expected);
    return answer;
  }

  private static void assertCells(
      String what, List<Cell> found, List<Cell> expected, boolean inOrder) {
    List<String> names = found.stream().map(Cell::name).toList();
    List<String> wanted = expected.stream().map(Cell::name).toList();
    assertThat(inOrder ? names : names.stream().sorted().toList())
        .as(what)
        .isEqualTo(inOrder ? wanted : wanted.stream().sorted().toList());
    Map<String, JsonNode> bodies =
        expected.stream().collect(Collectors.toMap(Cell::name, Cell::body));
    found.forEach(it ->
        assertThat(it.body()).as("%s of %s", it.name(), what).isEqualTo(bodies.get(it.name())));
  }

  private static List<Cell> inKeyOrder(List<Cell> cells, boolean descending) {
    Comparator<Cell> order = Comparator.comparing(Cell::row).thenComparing(Cell::column);
    return cells.stream().sorted(descending ? order.reversed() : order).toList();
  }

  /** Now and then it asks for a page twice, as a client does whose answer was lost. */
  private List<Cell> rest(JsonNode first, Function<String, JsonNode> fetch) {
    List<Cell> cells = new ArrayList<>();
    for (JsonNode page = first; ; ) {
      page.get("cells")
          .forEach(it ->
              cells.add(
                  new Cell(it.get("row").asText(), it.get("column").asText(), it.get("body"))));
      String next = page.get("next").textValue();
      if (next == null) {
        return cells;
      }
      page = fetch.apply(next);
      if (turn % 5 == 0) {
        page = fetch.apply(next);
      }
    }
  }

  private Set<Integer> batch(List<String> operations) {
    String body = "{\"operations\":[" + String.join(",", operations) + "]}";
    return cluster
        .http()
        .post(path + "/batch", body)
        .ok()
        .json()
        .get("results")
        .valueStream()
        .map(it -> it.get("status").asInt())
        .collect(Collectors.toSet());
  }

  private JsonNode post(String route, ObjectNode request) {
    return PlainQuery.exact(anyNode().post(path + route, request.toString()).expect(200).text());
  }

  private Http anyNode() {
    List<String> nodes = cluster.addresses();
    return cluster.http(nodes.get(turn++ % nodes.size()));
  }
}
