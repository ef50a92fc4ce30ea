package dev.cellar.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.Http;
import java.io.IOException;
import java.math.RoundingMode;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** A SQL table {@code t} with the same rows as a datastore, to compare their answers. */
record SqlReference(Connection sql, Http http, String datastore) implements AutoCloseable {
  static final ObjectMapper EXACT =
      new ObjectMapper().enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS);

  /** SQL rounds an average, so both sides are compared to this many places. */
  private static final int PLACES = 12;

  static SqlReference of(Http http, String datastore, String columns, List<List<String>> rows)
      throws SQLException {
    Connection sql =
        DatabaseServer.connect(
            DatabaseServer.shared(DatabaseServer.preferredEngine()).newDatabaseUrl());
    try (Statement statement = sql.createStatement()) {
      statement.execute("SET div_precision_increment = 20");
      statement.execute("CREATE TABLE t (" + columns + ") CHARSET utf8mb4 COLLATE utf8mb4_bin");
    }
    String row = "(?" + ",?".repeat(rows.getFirst().size() - 1) + ")";
    try (PreparedStatement insert =
        sql.prepareStatement("INSERT INTO t VALUES " + row + ("," + row).repeat(rows.size() - 1))) {
      int index = 1;
      for (String value : rows.stream().flatMap(List::stream).toList()) {
        insert.setString(index++, value);
      }
      insert.executeUpdate();
    }
    return new SqlReference(sql, http, datastore);
  }

  /** The statement selects the group's key and then its values. Single quotes stand for double. */
  void assertAggregate(String request, String select) throws SQLException, IOException {
    ObjectNode json = (ObjectNode) EXACT.readTree(request.replace('\'', '"'));
    List<List<String>> expected = query(select);
    for (String consistency : List.of("strong", "stale")) {
      JsonNode answer = post("aggregate", json.put("consistency", consistency));
      json.set("asOf", answer.get("asOf")); // A follower may not have had every row yet.
      List<List<String>> groups = new ArrayList<>();
      for (JsonNode group : answer.get("groups")) {
        Stream<JsonNode> key =
            json.path("groupBy").valueStream().map(it -> group.get("key").path(it.asText()));
        groups.add(
            Stream.concat(key, group.get("values").valueStream()).map(SqlReference::text).toList());
      }
      assertThat(groups).as(select).isNotEmpty().isEqualTo(expected);
    }
  }

  /** The statement selects row keys, in order if the find has one. */
  void assertFind(String request, String select) throws SQLException, IOException {
    ObjectNode json = (ObjectNode) EXACT.readTree(request.replace('\'', '"'));
    List<String> rows = new ArrayList<>();
    do {
      JsonNode page = post("find", json);
      page.get("cells").forEach(cell -> rows.add(cell.get("row").asText()));
      json.set("after", page.get("next"));
    } while (json.hasNonNull("after"));
    assertThat(json.has("orderBy") ? rows : rows.stream().sorted().toList())
        .as(select)
        .isNotEmpty()
        .isEqualTo(query(select).stream().map(List::getFirst).toList());
  }

  @Override
  public void close() throws SQLException {
    sql.close();
  }

  private JsonNode post(String route, JsonNode request) throws IOException {
    String path = "/v1/datastores/" + datastore + "/" + route;
    return EXACT.readTree(http.post(path, request.toString()).expect(200).body());
  }

  private List<List<String>> query(String select) throws SQLException {
    List<List<String>> rows = new ArrayList<>();
    try (Statement statement = sql.createStatement();
        ResultSet result = statement.executeQuery(select)) {
      while (result.next()) {
        List<String> row = new ArrayList<>();
        for (int i = 1; i <= result.getMetaData().getColumnCount(); i++) {
          row.add(text(EXACT.<JsonNode>valueToTree(result.getObject(i))));
        }
        rows.add(row);
      }
    }
    return rows;
  }

  private static String text(JsonNode value) {
    if (value.isNumber()) {
      return value.decimalValue().setScale(PLACES, RoundingMode.HALF_UP).toPlainString();
    }
    return value.isTextual() ? value.asText() : "NULL";
  }
}
