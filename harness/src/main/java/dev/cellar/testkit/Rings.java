package dev.cellar.testkit;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Looks at a leaderless datastore's replicas without reading it, since a read would repair it. */
public record Rings(Cluster cluster, String datastore) {
  public JsonNode view(String address) {
    return cluster.http(address).get("/v1/datastores/" + datastore + "/ring").ok().json();
  }

  /** One of a node's own counts, such as {@code versions}. */
  public long local(String address, String name) {
    return view(address).path("local").required(name).asLong();
  }

  /** Waits until every running node has these, and no others, on a ring that is at rest. */
  public void awaitSettledOn(List<String> addresses) {
    eventually()
        .untilAsserted(() -> {
          for (String address : addresses) {
            JsonNode view = view(address);
            assertThat(view.path("nodes").findValuesAsText("address"))
                .containsExactlyInAnyOrderElementsOf(addresses);
            assertThat(view.path("nodes").findValuesAsText("alive")).containsOnly("true");
            assertThat(view.path("changing").asBoolean()).isFalse();
            assertThat(view.path("local").path("unfilled").asInt()).isZero();
          }
        });
  }

  /**
   * The node's table as {@code row/column=body} or {@code row/column deleted}, in key and version
   * order.
   */
  public List<String> stored(String address) {
    String table = "ring_cells_" + view(address).path("id").asLong();
    try (Connection connection = cluster.connect(address);
        Statement statement = connection.createStatement();
        ResultSet rows =
            statement.executeQuery(
                "SELECT row_key, col, body FROM " + table + " ORDER BY row_key, col, version")) {
      List<String> cells = new ArrayList<>();
      while (rows.next()) {
        String body = rows.getString(3);
        cells.add(
            rows.getString(1) + "/" + rows.getString(2) + (body == null ? " deleted" : "=" + body));
      }
      return cells;
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Waits until each running node's table is just this. */
  public void awaitEverywhere(String... cells) {
    eventually()
        .untilAsserted(() ->
            cluster
                .addresses()
                .forEach(
                    address -> assertThat(stored(address)).as(address).containsExactly(cells)));
  }

  /** Writes rows named by the prefix and a number, with one cell each. */
  public void load(Http http, String prefix, int rows) {
    for (int start = 0; start < rows; start += 1000) {
      String operations =
          IntStream.range(start, Math.min(rows, start + 1000))
              .mapToObj(i ->
                  "{\"op\":\"put\",\"row\":\"%s%d\",\"column\":\"c\",\"body\":%d}"
                      .formatted(prefix, i, i))
              .collect(Collectors.joining(","));
      JsonNode results =
          http.post(
                  "/v1/datastores/" + datastore + "/batch", "{\"operations\":[" + operations + "]}")
              .ok()
              .json();
      assertThat(results.findValuesAsText("status")).containsOnly("200");
    }
  }
}
