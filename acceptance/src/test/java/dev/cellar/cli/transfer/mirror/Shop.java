package dev.cellar.cli.transfer.mirror;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.cli.transfer.importing.ImportTableTest;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.CommandResult;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.DatabaseServer.Engine;
import dev.cellar.testkit.Folders;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A schema on a server with a binary log, and the commands that mirror it. */
record Shop(DatabaseServer server, String url, Cluster cluster) {
  private static final List<String[]> TYPES =
      ImportTableTest.VALUES.lines().map(line -> line.split(" *\\| +")).toList();

  static DatabaseServer server(Engine engine) {
    Path home = Folders.temporary("db");
    return DatabaseServer.start(
        engine, home, home.resolve("log"), List.of("--log-bin=binlog", "--binlog-format=ROW"));
  }

  static Shop on(DatabaseServer server, Cluster cluster) {
    String url = server.newDatabaseUrl();
    server.administer(
        "GRANT REPLICATION SLAVE, REPLICATION CLIENT, PROCESS ON *.* TO "
            + url.replaceAll(".*user=(\\w+).*", "$1"));
    return new Shop(server, url, cluster);
  }

  /** The key comes last, so that the log's reader must pass over every type to find it. */
  static String everyTypeTable(String name) {
    return IntStream.range(0, TYPES.size())
        .mapToObj(i -> "c" + i + " " + TYPES.get(i)[0])
        .collect(
            joining(
                ",",
                "CREATE TABLE " + name + " (",
                ", n BIGINT DEFAULT 0, id INT PRIMARY KEY) CHARSET utf8mb4"));
  }

  static String everyTypeRow(String name, int id) {
    return "REPLACE INTO %s (%s, id) VALUES (%s, %d)"
        .formatted(
            name,
            IntStream.range(0, TYPES.size()).mapToObj(i -> "c" + i).collect(joining(",")),
            TYPES.stream().map(type -> type[1]).collect(joining(",")),
            id);
  }

  Connection connect() throws SQLException {
    return DatabaseServer.connect(url + "&sessionVariables=sql_mode=ALLOW_INVALID_DATES");
  }

  void sql(String... statements) throws SQLException {
    try (Connection connection = connect();
        Statement statement = connection.createStatement()) {
      for (String sql : statements) {
        statement.execute(sql);
      }
    }
  }

  /** Runs statements that need more than the schema's user may do. */
  void asRoot(String... statements) {
    server.administer(
        Stream.concat(Stream.of("USE " + name()), Stream.of(statements)).toArray(String[]::new));
  }

  String name() {
    return url.replaceAll(".*/(\\w+)\\?.*", "$1");
  }

  String value(String query) throws SQLException {
    try (Connection connection = connect();
        Statement statement = connection.createStatement();
        ResultSet row = statement.executeQuery(query)) {
      row.next();
      return row.getString(1);
    }
  }

  List<String> arguments(String direction, String... options) {
    return Stream.concat(
            Stream.of("mirror", direction, url, "--url", String.join(",", cluster.addresses())),
            Stream.of(options))
        .toList();
  }

  CommandResult mirror(String direction, String... options) {
    return CommandResult.cellar(arguments(direction, options).toArray(String[]::new));
  }

  /** Catches up, and requires that both sides are then equal. */
  CommandResult catchUp(String... options) {
    CommandResult result =
        mirror(
                "--from",
                Stream.concat(Stream.of("--until-caught-up"), Stream.of(options))
                    .toArray(String[]::new))
            .ok();
    assertThat(mirror("--from", "--verify").out()).endsWith("no difference\n");
    return result;
  }
}
