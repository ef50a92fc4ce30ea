package dev.cellar.cli.transfer.importing;

import static dev.cellar.testkit.CommandResult.cellar;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.testkit.ChildProcess;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.CommandResult;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.DatabaseServer.Engine;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.testkit.ProcessCluster;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** Tables of real MariaDB and MySQL servers, imported into a real node. */
@ParameterizedClass
@MethodSource("dev.cellar.testkit.DatabaseServer#engines")
public class ImportTableTest {
  private static final AtomicInteger NAMES = new AtomicInteger();
  private static LocalCluster cluster;

  private final Engine engine;
  private final String source;
  private final String datastore = "imported" + NAMES.incrementAndGet();

  ImportTableTest(Engine engine) {
    this.engine = engine;
    source = DatabaseServer.shared(engine).newDatabaseUrl();
  }

  @BeforeAll
  static void start() {
    cluster = LocalCluster.of(1);
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  /** A column's type, a value as SQL, and the JSON that it must become. */
  public static final String VALUES =
      """
      TINYINT(1)          | 7                             | 7
      INT(6) ZEROFILL     | 42                            | 42
      BIGINT              | -9223372036854775808          | -9223372036854775808
      BIGINT UNSIGNED     | 18446744073709551615          | 18446744073709551615
      DECIMAL(10,2)       | 7.5                           | 7.50
      DECIMAL(30,30)      | 0.000000000000000000000000000001 | 0.000000000000000000000000000001
      DECIMAL(42,2)       | -1234567890123456789012345678901234567890.10 | -1234567890123456789012345678901234567890.10
      FLOAT               | 16777216                      | 1.6777216E7
      FLOAT               | 0.1234567                     | 0.1234567
      DOUBLE              | 0.30000000000000004e0         | 0.30000000000000004
      DOUBLE              | -1.2345678901234567e-300      | -1.2345678901234568E-300
      BIT(1)              | 1                             | 1
      BIT(64)             | 18446744073709551615          | 18446744073709551615
      YEAR                | 0                             | 0
      DATE                | '1582-10-10'                  | "1582-10-10"
      DATE                | '0000-00-00'                  | "0000-00-00"
      DATE                | '2021-02-31'                  | "2021-02-31"
      DATETIME(6)         | '2024-03-10 02:30:00.000120'  | "2024-03-10T02:30:00.000120"
      DATETIME            | '0000-00-00 00:00:00'         | "0000-00-00T00:00:00"
      TIMESTAMP(3) NULL   | '2024-03-10 08:00:00.120'     | "2024-03-10T02:30:00.120Z"
      TIME(2)             | '-838:59:58.99'               | "-838:59:58.99"
      VARCHAR(20)         | ''                            | ""
      VARCHAR(20)         | CONCAT('🍷"', CHAR(0), ' ')    | "🍷\\"\\u0000 "
      TEXT CHARSET latin1 | 'Grüße €'                     | "Grüße €"
      LONGTEXT            | '{"a":1}'                     | "{\\"a\\":1}"
      ENUM('b','a')       | 'a'                           | "a"
      SET('x','y')        | 'y,x'                         | "x,y"
      BINARY(3)           | x'ff'                         | "/wAA"
      BLOB                | ''                            | ""
      LONGBLOB            | x'00fffe80'                   | "AP/+gA=="
      JSON                | '{"a": [9007199254740993, null, "é"]}' | {"a": [9007199254740993, null, "é"]}
      JSON                | '"text"'                      | "text"
      POINT               | POINT(0, 0)                   | "AAAAAAEBAAAAAAAAAAAAAAAAAAAAAAAAAA=="
      INT INVISIBLE       | 5                             | 5
      """;

  @Test
  void everyColumnTypeComesInExactly() throws SQLException {
    List<String[]> cases = VALUES.lines().map(line -> line.split(" *\\| +")).toList();
    Function<BiFunction<Integer, String[], String>, String> each =
        part ->
            IntStream.range(0, cases.size())
                .mapToObj(i -> part.apply(i, cases.get(i)))
                .collect(joining(","));
    sql(
        "SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+05:30'",
        "CREATE TABLE t (id INT PRIMARY KEY, %s) CHARSET utf8mb4"
            .formatted(each.apply((i, it) -> "c" + i + " " + it[0])),
        "INSERT INTO t (id, %s) VALUES (1, %s)"
            .formatted(each.apply((i, _) -> "c" + i), each.apply((_, it) -> it[1])),
        "INSERT INTO t (id) VALUES (2)");

    String hostile = "&sessionVariables=time_zone='-08:00',sql_select_limit=1";
    assertThat(importFrom(source + hostile, "t").ok().out()).isEqualTo("2 records: 2 imported\n");

    assertThat(body("1"))
        .isEqualTo("{\"id\":1,%s}", each.apply((i, it) -> "\"c" + i + "\":" + it[2]));
    assertThat(body("2")).isEqualTo("{\"id\":2,%s}", each.apply((i, _) -> "\"c" + i + "\":null"));
    assertThat(importTable("t").ok().out()).contains("2 unchanged");
  }

  @Test
  void bytesThatUnicodeLacksMakeABadRow() throws SQLException {
    sql(
        "CREATE TABLE t (id INT PRIMARY KEY, a TEXT CHARSET sjis, b TEXT CHARSET cp1250)",
        "INSERT INTO t VALUES (1, x'8740', ''), (2, '', x'81'), (3, '?あ', 'ř?')");

    CommandResult result = importTable("t");

    assertThat(result.out()).contains("1 imported", "2 bad");
    assertThat(result.err()).contains("\"1\", column a has bytes", "\"2\", column b has bytes");
    assertThat(body("3")).isEqualTo("{\"id\":3,\"a\":\"?あ\",\"b\":\"ř?\"}");
  }

  @Test
  void compositeAndBinaryKeysAndOddNames() throws SQLException {
    sql(
        "CREATE TABLE `a ``b``?%s` (`x\"y` VARCHAR(9), `order` BINARY(2), `?` JSON,"
            + " PRIMARY KEY (`order`, `x\"y`))",
        "INSERT INTO `a ``b``?%s` VALUES ('p|q', x'00ff', 'null'), ('p', x'00ff', NULL)");

    importTable("a `b`?%s").ok();

    assertThat(body("00ff|p\\|q")).isEqualTo("{\"x\\\"y\":\"p|q\",\"order\":\"AP8=\"}");
    assertThat(body("00ff|p")).isEqualTo("{\"x\\\"y\":\"p\",\"order\":\"AP8=\",\"?\":null}");
  }

  @Test
  void aTableWithoutAPrimaryKeyNeedsKeyAndReportsWhatItLeavesOut() throws SQLException {
    sql("CREATE TABLE t (k INT, v INT)", "INSERT INTO t VALUES (1, 1), (1, 2), (NULL, 3), (2, 4)");
    assertThat(importTable("t").err()).contains("no primary key", "--key");
    assertThat(importTable("t", "--key", "z").err()).contains("the columns are k, v");

    CommandResult result = importTable("t", "--key", "k");

    assertThat(result.exitCode()).isEqualTo(1);
    assertThat(result.out()).contains("2 imported");
    assertThat(result.err())
        .contains("row 2: the key \"1\" repeats", "row 3: its key column k is NULL");
    assertThat(body("1")).isEqualTo("{\"k\":1,\"v\":1}");
  }

  @Test
  void aValueTooLongForACellIsReportedAndTheRestComesIn() throws SQLException {
    sql(
        "CREATE TABLE t (id INT PRIMARY KEY, v LONGBLOB)",
        "INSERT INTO t VALUES (1, REPEAT('x', 13000000)), (2, 'abc')");
    if (engine == Engine.MYSQL) { // Stock MariaDB cannot make a longer value.
      sql("INSERT INTO t VALUES (3, REPEAT('x', 17000000))");
    }

    CommandResult result = importTable("t");

    assertThat(result.exitCode()).isEqualTo(1);
    assertThat(result.out()).contains("1 imported", engine == Engine.MYSQL ? "2 bad" : "1 bad");
    assertThat(result.err()).contains("the key \"1\"", "16 MiB");
    assertThat(body("2")).isEqualTo("{\"id\":2,\"v\":\"YWJj\"}");
  }

  @Test
  void thePasswordComesFromAFileAndNeverShows(@TempDir Path folder) throws Exception {
    sql("CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t VALUES (1)");
    String[] parts = source.split("&password=", 2);
    Path file = Files.writeString(folder.resolve("password"), parts[1] + "\r\n");
    importFrom(parts[0], "t", "--password-file", file.toString()).ok();

    for (String url :
        List.of(
            parts[0] + "&password=hunter2",
            parts[0].replace("://", "://me:hunter2@"),
            parts[0].replaceFirst(":\\d+/", ":port/") + "&password=hunter2",
            parts[0] + "&password=hunter2&connectTimeout=soon")) {
      CommandResult result = importFrom(url, "t");
      assertThat(result.exitCode()).isEqualTo(1);
      assertThat(result.err()).hasLineCount(1).doesNotContain("hunter2");
    }
    assertThat(importTable("missing").err()).hasLineCount(1).contains("missing", "doesn't exist");
  }

  @Test
  void goesOnFromItsCheckpointAfterKill9(@TempDir Path folder) throws SQLException {
    sql(
        "CREATE TABLE d (n INT)",
        "INSERT INTO d VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)",
        "CREATE TABLE t (a VARCHAR(9), b BIGINT UNSIGNED, PRIMARY KEY (a, b))",
        "INSERT INTO t SELECT ELT(v.n + 1, 'a', 'B'), 18446744073709500000 + w.n * 1000 + x.n * 100"
            + " + y.n * 10 + z.n FROM d v, d w, d x, d y, d z WHERE v.n < 2");
    Path checkpoint = folder.resolve("checkpoint");
    List<String> arguments =
        arguments(source, "t", "--json", "--checkpoint", checkpoint.toString());
    ChildProcess first = ProcessCluster.cellar(List.of(), arguments, folder.resolve("log"));
    Cluster.eventually().pollInterval(Duration.ofMillis(5)).until(() -> Files.exists(checkpoint));
    first.kill();
    assertThat(importTable("t", "--overwrite", "--checkpoint", checkpoint.toString()).err())
        .contains("not a checkpoint of this import");

    CommandResult second = cellar(arguments.toArray(String[]::new)).ok();

    assertThat(second.err()).contains("Going on from the key");
    assertThat(Http.parse(second.out()).path("records").asInt()).isIn(1, 5001, 10_001, 15_001);
    assertThat(checkpoint).doesNotExist();
    assertThat(cellar("export", datastore, "--url", cluster.url()).ok().out().lines())
        .hasSize(20_000)
        .allMatch(line -> line.contains("\"version\":1,"));
  }

  private void sql(String... statements) throws SQLException {
    try (Connection connection = DatabaseServer.connect(source);
        Statement statement = connection.createStatement()) {
      for (String sql : statements) {
        statement.execute(sql);
      }
    }
  }

  private CommandResult importTable(String table, String... options) {
    return importFrom(source, table, options);
  }

  private CommandResult importFrom(String url, String table, String... options) {
    return cellar(arguments(url, table, options).toArray(String[]::new));
  }

  private List<String> arguments(String url, String table, String... options) {
    return Stream.concat(
            Stream.of("import", datastore, "--url", cluster.url(), "--from", url, "--table", table),
            Stream.of(options))
        .toList();
  }

  private String body(String row) {
    return cluster.http().get(Http.cell(datastore, row, "BASE")).ok().text();
  }
}
