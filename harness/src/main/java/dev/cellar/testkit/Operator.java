package dev.cellar.testkit;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;

/** What an operator does to a cluster and sees of it: commands, maps and the nodes' own tables. */
public record Operator(Cluster cluster) {
  public CommandResult attempt(String... arguments) {
    String urls = String.join(",", cluster.addresses());
    return CommandResult.cellar(
        Stream.concat(Stream.of(arguments), Stream.of("--url", urls)).toArray(String[]::new));
  }

  /** Runs a command that must succeed, and returns what it printed. */
  public String run(String... arguments) {
    return attempt(arguments).ok().out();
  }

  public List<JsonNode> partitions(String datastore) {
    return cluster
        .http()
        .get("/v1/datastores/" + datastore + "/map")
        .ok()
        .json()
        .path("partitions")
        .valueStream()
        .toList();
  }

  /** Waits until a datastore's one pinned partition is on the shard and no move is left. */
  public void awaitPinned(String datastore, String shard) {
    eventually()
        .untilAsserted(() -> {
          assertThat(partitions(datastore))
              .filteredOn(it -> !it.path("pinnedTo").isNull())
              .map(it -> it.path("shard").asText())
              .containsExactly(shard);
          assertThat(cluster.status().path("moves")).isEmpty();
        });
  }

  /** The addresses of a shard's running voters. */
  public List<String> voters(String shard) {
    return cluster
        .status()
        .path("nodes")
        .valueStream()
        .filter(it ->
            it.path("shard").asText().equals(shard) && !it.path("role").asText().equals("standby"))
        .map(it -> it.path("address").asText())
        .filter(cluster::isRunning)
        .toList();
  }

  public String catalogLeader() {
    return eventually()
        .until(
            () -> cluster.status().at("/catalog/leader").asText(), cluster.addresses()::contains);
  }

  /** Counts the versions in a node's embedded database whose rows start with the prefix. */
  public long stored(String address, String datastore, String prefix) throws SQLException {
    try (Connection sql = cluster.connect(address)) {
      String table =
          query(
              sql,
              "SELECT max(name) FROM sqlite_master WHERE type = 'table' AND name GLOB ?",
              "cells_*_" + datastore);
      return table == null
          ? 0
          : Long.parseLong(
              query(
                  sql,
                  "SELECT count(*) FROM " + table + " WHERE CAST(row_key AS TEXT) GLOB ?",
                  prefix + "*"));
    }
  }

  private static String query(Connection sql, String select, String argument) throws SQLException {
    try (PreparedStatement statement = sql.prepareStatement(select)) {
      statement.setString(1, argument);
      try (ResultSet result = statement.executeQuery()) {
        result.next();
        return result.getString(1);
      }
    }
  }
}
