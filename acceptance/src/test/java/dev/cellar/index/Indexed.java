package dev.cellar.index;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.Http;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.StringJoiner;
import java.util.stream.Collectors;

/** A datastore and its indexes, over HTTP to whichever node is running. */
record Indexed(Cluster cluster, String datastore) {
  private static final ObjectMapper EXACT =
      new ObjectMapper().enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS);

  static Indexed create(Cluster cluster, String datastore, String settings) {
    cluster.create(datastore, settings);
    return new Indexed(cluster, datastore);
  }

  String path(String index) {
    return "/v1/datastores/" + datastore + "/indexes/" + index;
  }

  /** {@code more} is further members, each after a comma. */
  Http.Reply define(String index, List<String> fields, String more) {
    return cluster
        .http()
        .put(
            path(index),
            "{\"column\":\"BASE\",\"fields\":[\"%s\"]%s}"
                .formatted(String.join("\",\"", fields), more));
  }

  JsonNode describe(String index) {
    return cluster.http().get(path(index)).ok().json();
  }

  void awaitReady(String index) {
    eventually().until(() -> describe(index).path("state").asText().equals("ready"));
  }

  void put(String row, String body) {
    cluster.http().put(Http.cell(datastore, row, "BASE"), body).ok();
  }

  /**
   * Random puts, patches and deletes of so many rows. Some expire, and some are in another column.
   */
  void churn(Samples samples, int writes, int rows) {
    Random random = samples.random();
    StringJoiner operations = new StringJoiner(",", "{\"operations\":[", "]}");
    for (int i = 0; i < writes; i++) {
      String rest =
          switch (random.nextInt(10)) {
            case 0 -> "\"delete\"";
            case 1 ->
                "\"put\",\"ttl\":\"%dms\",\"body\":%s"
                    .formatted(1 + random.nextInt(150), samples.body());
            case 2 -> "\"patch\",\"ttl\":\"1h\",\"body\":" + samples.patch();
            case 3, 4, 5 -> "\"patch\",\"body\":" + samples.patch();
            default -> "\"put\",\"body\":" + samples.body();
          };
      int row = random.nextInt(rows);
      operations.add(
          "{\"row\":\"%c%d\",\"column\":\"%s\",\"op\":%s}"
              .formatted('A' + row % 26, row, random.nextInt(10) == 0 ? "NOTES" : "BASE", rest));
    }
    assertThat(
            cluster
                .http()
                .post("/v1/datastores/" + datastore + "/batch", operations.toString())
                .ok()
                .json()
                .path("results"))
        .allSatisfy(
            result -> assertThat(result.path("status").asInt()).as("%s", result).isIn(200, 404));
  }

  /** The live bodies by row, once the short lifetimes that {@link #churn} gives are over. */
  Map<String, JsonNode> scan() {
    Instant soon = Instant.now().plusSeconds(60);
    return eventually()
        .until(
            this::cells,
            cells ->
                cells.stream()
                    .noneMatch(cell ->
                        cell.has("expires")
                            && Instant.parse(cell.get("expires").asText()).isBefore(soon)))
        .stream()
        .filter(cell -> cell.get("column").asText().equals("BASE"))
        .collect(Collectors.toMap(cell -> cell.get("row").asText(), cell -> cell.get("body")));
  }

  Http.Reply ask(String index, String body) {
    return cluster.http().post(path(index) + "/query", body);
  }

  List<String> rows(String index, String where) {
    return rows(index, new Question(where, false), 100);
  }

  /** The rows of all pages. */
  List<String> rows(String index, Question question, int limit) {
    List<String> rows = new ArrayList<>();
    JsonNode after = null;
    do {
      JsonNode page =
          ask(
                  index,
                  "{\"where\":%s,\"descending\":%s,\"limit\":%d,\"after\":%s}"
                      .formatted(question.json(), question.descending(), limit, after))
              .ok()
              .json();
      assertThat(page.get("cells").size()).isLessThanOrEqualTo(limit);
      page.get("cells").forEach(cell -> rows.add(cell.get("row").asText()));
      after = page.get("next");
    } while (!after.isNull());
    return rows;
  }

  /** Asks random questions of the indexes "hash" and "range", and counts the rows found. */
  int assertQueriesEqualScan(Samples samples, int questions) {
    Map<String, JsonNode> bodies = scan();
    int found = 0;
    for (int i = 0; i < questions; i++) {
      boolean ranged = i % 2 == 0;
      Question question = samples.question(ranged);
      List<String> expected = question.answer(bodies);
      int limit = 1 + samples.random().nextInt(1 + expected.size());
      assertThat(rows(ranged ? "range" : "hash", question, Math.min(limit, 1000)))
          .as("%s by %d", question, limit)
          .isEqualTo(expected);
      found += expected.size();
    }
    return found;
  }

  /** The rows that verifying reports as {@code missing} or {@code stray}. */
  List<String> verify(String index, String kind) {
    return cluster.http().list(path(index) + "/verify", kind).stream()
        .map(JsonNode::asText)
        .toList();
  }

  void assertVerifies(String index) {
    assertThat(verify(index, "missing")).isEmpty();
    assertThat(verify(index, "stray")).isEmpty();
  }

  /** Runs a statement on every node's database, and gives the first column of what it selects. */
  List<String> sql(String text) throws SQLException {
    List<String> values = new ArrayList<>();
    for (String address : cluster.addresses()) {
      try (Connection connection = cluster.connect(address);
          Statement statement = connection.createStatement()) {
        if (statement.execute(text)) {
          for (ResultSet rows = statement.getResultSet(); rows.next(); ) {
            values.add(rows.getString(1));
          }
        }
      }
    }
    return values;
  }

  private List<JsonNode> cells() {
    List<JsonNode> cells = new ArrayList<>();
    for (String after = ""; after != null; ) {
      JsonNode page =
          exactly(
              cluster
                  .http()
                  .get("/v1/datastores/" + datastore + "/rows?limit=1000" + after)
                  .ok()
                  .body());
      page.get("cells").forEach(cells::add);
      after = page.get("next").isNull() ? null : "&after=" + page.get("next").asText();
    }
    return cells;
  }

  /** Parses JSON and keeps its numbers exact. */
  private static JsonNode exactly(byte[] json) {
    try {
      return EXACT.readTree(json);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
