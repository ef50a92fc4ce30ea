package dev.cellar.drill;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.client.ApiRequest;
import dev.cellar.client.CellarClient;
import dev.cellar.client.ClusterStatus;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.DatabaseServer;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeMap;

/**
 * Reads every node's own SQL tables, which no read through Cellar could do without repairing them.
 */
final class ReplicaTables implements Exercise {
  private static final List<String> COLUMNS =
      List.of("part", "position", "token", "row_key", "col", "version", "expires", "size", "body");
  private static final Set<String> BINARY = Set.of("token", "row_key", "col", "body");

  private CellarClient client;
  private Cluster cluster;
  private long shardRows;
  private long ringRows;

  @Override
  public void prepare(CellarClient client, DrillContext stage) {
    cluster = stage.cluster();
    this.client = client;
  }

  @Override
  public void start() {}

  @Override
  public void stop() {}

  /** Purges and the clean-up after moves go on, so a difference counts only if it stays. */
  @Override
  public List<String> verify() {
    List<Violation> found = new ArrayList<>(Violation.ifLasting(this::compareShards));
    found.addAll(Violation.ifLasting(this::compareRing));
    found.addAll(Violation.unlessEnough("rows of shards", shardRows));
    found.addAll(Violation.unlessEnough("rows of the ring", ringRows));
    return Violation.report("tables", found);
  }

  @Override
  public String summary() {
    return "tables: %d rows of shards and %d of the ring compared".formatted(shardRows, ringRows);
  }

  private List<Violation> compareShards() {
    ClusterStatus status = client.status();
    List<Violation> found = new ArrayList<>();
    shardRows = 0;
    for (ClusterStatus.Shard shard : status.shards()) {
      Map<String, Set<String>> copies = new TreeMap<>();
      for (ClusterStatus.Node node : status.nodes()) {
        if (shard.id().equals(node.shard()) && node.state().equals("up")) {
          Set<String> rows = rows(cluster, node.address(), "cells\\_%", "TRUE");
          copies.put(node.address(), rows);
          shardRows += rows.size();
        }
      }
      found.addAll(Copies.check(Check.REPLICAS, shard.id(), copies));
    }
    return found;
  }

  private List<Violation> compareRing() {
    JsonNode ring = client.call(ApiRequest.of("GET", "datastores", Carts.NAME, "ring")).tree();
    Map<String, String> addresses = new HashMap<>();
    ring.required("nodes")
        .forEach(node -> addresses.put(node.path("id").asText(), node.path("address").asText()));
    List<Violation> found = new ArrayList<>();
    ringRows = 0;
    for (JsonNode partition : ring.required("partitions")) {
      Map<String, Set<String>> copies = new TreeMap<>();
      for (JsonNode replica : partition.required("replicas")) {
        String address = addresses.get(replica.asText());
        Set<String> rows =
            rows(
                cluster,
                address,
                "ring\\_cells\\_" + ring.path("id"),
                "part = " + partition.path("id"));
        copies.put(address, rows);
        ringRows += rows.size();
      }
      found.addAll(Copies.check(Check.RING, "partition " + partition.path("id"), copies));
    }
    return found;
  }

  private static Set<String> rows(
      Cluster cluster, String address, String tablesLike, String where) {
    Set<String> rows = new HashSet<>();
    try (Connection connection = DatabaseServer.connect(cluster.options(address).database());
        Statement statement = connection.createStatement();
        ResultSet tables =
            connection.getMetaData().getTables(connection.getCatalog(), null, tablesLike, null)) {
      while (tables.next()) {
        String table = tables.getString("TABLE_NAME");
        try (ResultSet row = statement.executeQuery("SELECT * FROM " + table + " WHERE " + where)) {
          while (row.next()) {
            rows.add(table + " " + describe(row));
          }
        }
      }
    } catch (SQLException e) {
      throw new IllegalStateException("the database of " + address, e);
    }
    return rows;
  }

  private static String describe(ResultSet row) throws SQLException {
    StringJoiner text = new StringJoiner(" ");
    for (String column : COLUMNS) {
      byte[] bytes = BINARY.contains(column) ? row.getBytes(column) : null;
      text.add(
          column + "=" + (bytes == null ? row.getString(column) : HexFormat.of().formatHex(bytes)));
    }
    return text.toString();
  }
}
