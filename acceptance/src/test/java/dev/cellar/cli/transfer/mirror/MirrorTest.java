package dev.cellar.cli.transfer.mirror;

import static dev.cellar.testkit.Cluster.eventually;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.client.Cell;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Change;
import dev.cellar.client.ConflictException;
import dev.cellar.client.Datastore;
import dev.cellar.client.Json;
import dev.cellar.client.NotFoundException;
import dev.cellar.client.WriteOptions;
import dev.cellar.testkit.CommandResult;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.DatabaseServer.Engine;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.LocalCluster;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.IntStream;
import javax.net.ssl.SSLException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;
import org.mariadb.jdbc.Configuration;

/** {@code cellar mirror} between real MariaDB and MySQL servers and a real node. */
@Timeout(120)
@ParameterizedClass
@MethodSource("dev.cellar.testkit.DatabaseServer#engines")
class MirrorTest {
  private static final Map<Engine, DatabaseServer> SERVERS = new HashMap<>();
  private static LocalCluster cluster;
  private static CellarClient client;

  private final boolean mysql;
  private final Shop shop;

  MirrorTest(Engine engine) {
    mysql = engine == Engine.MYSQL;
    shop = Shop.on(SERVERS.computeIfAbsent(engine, Shop::server), cluster);
    client.listDatastores().forEach(datastore -> client.dropDatastore(datastore.name()));
  }

  @BeforeAll
  static void start() {
    cluster = LocalCluster.of(1);
    client = CellarClient.connect(cluster.url());
  }

  @AfterAll
  static void stop() {
    client.close();
    cluster.close();
    SERVERS.values().forEach(DatabaseServer::close);
  }

  @Test
  void everyTypeIsCopiedFollowedAndWrittenBack() throws SQLException {
    shop.sql(
        Shop.everyTypeTable("t"),
        Shop.everyTypeRow("t", 1),
        "INSERT INTO t (id) VALUES (2), (3)",
        "ALTER TABLE t ADD KEY by_n (n, c0), ADD mail VARCHAR(9), ADD UNIQUE KEY mail (mail)");
    assertThat(shop.catchUp().out())
        .contains(
            "cellar index create t by_n n,c0\n",
            "after the switch",
            "has the collation",
            "cellar index create t mail mail --unique");
    shop.sql(
        Shop.everyTypeRow("t", 4),
        "UPDATE t SET id = 5 WHERE id = 2",
        "DELETE FROM t WHERE id = 3");
    assertThat(shop.catchUp().err()).doesNotContain("Comparing");
    Datastore t = client.datastore("t");
    String copied = t.get("1", "BASE").orElseThrow().body().text();
    assertThat(t.get("4", "BASE").orElseThrow().body().text())
        .isEqualTo(copied.replace("\"id\":1", "\"id\":4"));

    t.put("6", "BASE", Json.parse(copied.replace("\"id\":1", "\"id\":6")));
    t.patch("1", "BASE", Json.parse("{\"n\":7}"));
    t.delete("4", "BASE");
    CommandResult verified = shop.mirror("--from", "--verify");
    assertThat(verified.exitCode()).isEqualTo(1);
    assertThat(verified.out())
        .contains(
            "t \"1\" differs in n", "t \"4\" is only in the table", "t \"6\" is only in Cellar");
    assertThat(shop.mirror("--from").err()).contains("written to after the switch");
    CommandResult back = shop.mirror("--to", "--until-caught-up").ok();
    assertThat(back.out()).contains("Wrote 3 changes");
    assertThat(shop.value("SELECT GROUP_CONCAT(id, ':', n ORDER BY id) FROM t"))
        .isEqualTo("1:7,5:0,6:0");
    shop.catchUp();

    t.put("7", "BASE", Json.parse("{\"id\":7,\"c4\":1.005}"));
    t.put("8", "BASE", Json.parse("{\"id\":8,\"colour\":1}"));
    t.put("9", "BASE", Json.parse("{\"id\":9,\"mail\":\"far too long\"}"));
    assertThat(shop.mirror("--to", "--until-caught-up").exitCode()).isEqualTo(1);
    assertThat(
            t.group("mirror-" + shop.name()).deadLetters().stream()
                .map(Change::error)
                .collect(joining()))
        .contains("c4 would hold 1.01", "no column colour", "too long for column");
    assertThat(shop.value("SELECT COUNT(*) FROM t")).isEqualTo("3");
  }

  @Test
  void keysOfEveryTypeAreReadFromTheLog() throws SQLException {
    List<String> cases =
        new ArrayList<>(
            List.of(
                "BIGINT UNSIGNED; 18446744073709551615; 0",
                "MEDIUMINT; -5; 8388607",
                "DECIMAL(20,3); -1.5; 0",
                "FLOAT; 0.1; -1e20",
                "DOUBLE; 0.1; 1e-300",
                "BIT(9); 257; 0",
                "YEAR; 0; 2024",
                "DATE; '0000-00-00'; '2021-02-28'",
                "DATETIME(3); '2024-03-10 02:30:00.120'; '1000-01-01'",
                "TIMESTAMP(6); '2024-03-10 02:30:00.000120'; '2001-01-01'",
                "TIME(2); '-838:59:58.99'; '-00:00:00.01'",
                "ENUM('b','it''s'); 'it''s'; 'b'",
                "SET('x','y'); 'y,x'; ''",
                "BINARY(3); x'ff'; x'000001'",
                "CHAR(70) CHARSET utf8mb4; '🍷|'; 'a '",
                "VARCHAR(9) CHARSET latin1; 'Grüße €'; ''",
                "CHAR(3) CHARSET utf16; 'é'; 'a'"));
    if (!mysql) {
      cases.addAll(
          List.of(
              "UUID; '123e4567-e89b-12d3-a456-426655440000'; '123e4567-e89b-72d3-2456-426655440000'",
              "INET6; '::1'; '2001:db8::'"));
    }
    Function<Integer, String> each =
        part ->
            IntStream.range(0, cases.size())
                .mapToObj(
                    i -> (part == 0 ? "k" + i + " " : "") + cases.get(i).split("; ", -1)[part])
                .collect(joining(","));
    List<String> columns = List.of(each.apply(0).split(",(?=k)", -1));
    Function<Integer, String> keyFrom =
        from -> IntStream.range(from, from + 12).mapToObj(i -> "k" + i).collect(joining(","));
    for (String table : List.of("a", "b")) { // A key has at most 16 columns.
      shop.sql(
          "CREATE TABLE %s (%s, PRIMARY KEY (%s))"
              .formatted(
                  table,
                  String.join(",", columns),
                  keyFrom.apply(table.equals("a") ? 0 : cases.size() - 12)));
    }
    shop.sql("CREATE TABLE c (k VARCHAR(9) PRIMARY KEY)", "INSERT INTO c VALUES ('ann')");
    shop.catchUp();

    String rows = " VALUES (" + each.apply(1) + "), (" + each.apply(2) + ")";
    shop.sql("INSERT INTO a" + rows, "INSERT INTO b" + rows, "UPDATE c SET k = 'Ann'");
    assertThat(shop.catchUp().err()).doesNotContain("Comparing");
    assertThat(client.datastore("c").scan()).extracting(Cell::row).containsExactly("Ann");
    assertThat(client.datastore("b").scan()).hasSize(2);
  }

  @Test
  void followsCascadesDefinitionsAndUnusualEvents() throws SQLException {
    shop.sql(
        "CREATE TABLE a (j JSON, id INT PRIMARY KEY)",
        "CREATE TABLE b (a INT, n INT, PRIMARY KEY (a, n), FOREIGN KEY (a) REFERENCES a (id) ON DELETE CASCADE ON UPDATE CASCADE)",
        "CREATE TABLE c (id INT PRIMARY KEY, a INT, n INT, FOREIGN KEY (a, n) REFERENCES b (a, n) ON DELETE SET NULL ON UPDATE CASCADE)",
        "INSERT INTO a (id) VALUES (1), (2), (3)",
        "INSERT INTO b VALUES (1, 1), (2, 1), (3, 1)",
        "INSERT INTO c VALUES (1, 1, 1), (2, 2, 1), (3, 3, 1)");
    assertThat(shop.mirror("--from", "--table", "b").err()).contains("cascades into b from a");
    shop.catchUp();
    assertThat(shop.mirror("--from").err()).contains("pass --resume");
    CompletableFuture<CommandResult> first =
        CompletableFuture.supplyAsync(
            () -> shop.mirror("--from", "--resume"), Thread::startVirtualThread);
    shop.sql("INSERT INTO a (id) VALUES (4)");
    eventually().until(() -> client.datastore("a").get("4", "BASE").isPresent());
    assertThat(shop.mirror("--to").err()).contains("cannot feed each other");
    shop.sql("DELETE FROM a WHERE id = 1", "UPDATE a SET id = 9 WHERE id = 2");
    eventually()
        .until(() ->
            client.datastore("c").scan().stream()
                .map(cell -> cell.body().tree().path("a").asText())
                .sorted()
                .toList()
                .equals(List.of("3", "9", "null")));
    shop.catchUp();
    shop.sql("INSERT INTO a (id) VALUES (11)"); // An idle mirror is slow to learn of a successor.
    assertThat(first.join().err()).contains("taken over").doesNotContain("Comparing");

    shop.asRoot(
        mysql
            ? "SET binlog_transaction_compression = ON, binlog_row_value_options = PARTIAL_JSON"
            : "SET GLOBAL log_bin_compress = ON",
        "SET binlog_row_image = MINIMAL",
        "INSERT INTO a VALUES (JSON_OBJECT('s', REPEAT('x', 2000), 'n', 1), 5)",
        "UPDATE a SET j = JSON_SET(j, '$.n', 2), id = 6 WHERE id = 5",
        "FLUSH BINARY LOGS",
        "XA START 'x'",
        "INSERT INTO a (id) VALUES (7)",
        "XA END 'x'",
        "XA PREPARE 'x'",
        "XA COMMIT 'x'",
        "XA START 'y'",
        "INSERT INTO a (id) VALUES (8)",
        "XA END 'y'",
        "XA COMMIT 'y' ONE PHASE");
    // Only c is compared: it is two cascades away from a change that was logged before this run.
    assertThat(shop.catchUp().err()).containsOnlyOnce("Comparing").contains("Comparing all of c");

    shop.sql(
        "INSERT INTO a (id) VALUES (10)",
        "ALTER TABLE a ADD x INT DEFAULT 5 FIRST",
        "TRUNCATE c",
        "CREATE TABLE d (id INT PRIMARY KEY) SELECT 1 AS id");
    shop.catchUp();
    assertThat(client.datastore("c").scan()).isEmpty();

    shop.sql("DROP TABLE d");
    assertThat(shop.mirror("--from", "--resume").err()).contains("d was dropped");
    shop.catchUp("--recopy");
    shop.asRoot(
        "DELETE FROM a WHERE id = 10", mysql ? "RESET BINARY LOGS AND GTIDS" : "RESET MASTER");
    assertThat(shop.mirror("--from", "--resume").err()).contains("purged", "--recopy");
    shop.catchUp("--recopy");
  }

  @Test
  void aLateWriteOfAnEarlierMirrorIsRefused() throws SQLException {
    shop.sql("CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t VALUES (1)");
    shop.catchUp();
    Places places = new Places(client, shop.name());
    Place place = requireNonNull(places.load());
    Place.Progress writing = requireNonNull(place.tables().get("t")).writing(List.of("1", "2"));
    long version = places.save(new Place("dead", true, place.position(), Map.of("t", writing)));

    shop.catchUp();

    for (String key : writing.writing()) {
      assertThatThrownBy(() ->
              client
                  .datastore("t")
                  .put(key, "BASE", Json.parse("{\"old\":1}"), WriteOptions.NONE.version(version)))
          .isInstanceOf(ConflictException.class);
    }
  }

  @Test
  void aSwitchedDatastoreWithoutItsGroupIsNotOverwritten() throws SQLException {
    shop.sql(
        "CREATE TABLE t (id INT PRIMARY KEY)", "CREATE TABLE u LIKE t", "INSERT INTO t VALUES (1)");
    shop.mirror("--from", "--until-caught-up").ok();
    Datastore t = client.datastore("t");
    t.group("mirror-" + shop.name()).delete();
    t.put("2", "BASE", Json.parse("{\"id\":2}"));
    shop.sql("TRUNCATE t");

    assertThat(shop.mirror("--from", "--until-caught-up").err()).contains("--recopy");
    shop.mirror("--from", "--until-caught-up", "--table", "u").ok();
    assertThat(shop.mirror("--from", "--until-caught-up").err()).contains("--recopy");
    assertThat(t.scan()).hasSize(2);
    shop.catchUp("--recopy");
  }

  @Test
  @Tag("slow")
  void aTableThatIsAlteredWhileTheMirrorStartsIsReadAgain() throws SQLException {
    shop.sql(
        "CREATE TABLE a (id INT PRIMARY KEY)", "CREATE TABLE z LIKE a", "INSERT INTO a VALUES (1)");
    CompletableFuture<CommandResult> run;
    try (Connection holder = shop.connect();
        Statement statement = holder.createStatement()) {
      statement.execute("LOCK TABLES z WRITE");
      run = CompletableFuture.supplyAsync(shop::catchUp, Thread::startVirtualThread);
      String waiting =
          "SELECT COUNT(*) FROM information_schema.processlist WHERE state LIKE '%metadata lock'";
      eventually().until(() -> shop.value(waiting).equals("1"));
      shop.sql("ALTER TABLE a ADD x INT DEFAULT 5 FIRST");
    }
    run.join();
  }

  @Test
  void aBusyMirrorIsVerifiedAndTakenOver() throws SQLException {
    shop.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT)", "INSERT INTO t VALUES (1, 0)");
    CompletableFuture<CommandResult> first =
        CompletableFuture.supplyAsync(() -> shop.mirror("--from"), Thread::startVirtualThread);
    CompletableFuture<CommandResult> second =
        CompletableFuture.supplyAsync(
            () -> {
              eventually()
                  .ignoreException(NotFoundException.class)
                  .until(() -> client.datastore("t").get("2", "BASE").isPresent());
              shop.mirror("--from", "--verify").ok();
              return shop.mirror("--from", "--until-caught-up");
            },
            Thread::startVirtualThread);
    for (int n = 2; !second.isDone(); n++) {
      shop.sql("INSERT INTO t VALUES (" + n + ", 0)");
    }
    second.join().ok();
    assertThat(first.join().err()).contains("taken over");
    shop.catchUp();
  }

  @Test
  @Tag("slow")
  void readsEventsOfSeveralPacketsAndALogThatLostItsEnd() throws SQLException, IOException {
    shop.asRoot("SET GLOBAL max_allowed_packet = 67108864");
    shop.sql("CREATE TABLE t (b LONGTEXT, id INT PRIMARY KEY)");
    shop.catchUp();
    shop.sql("INSERT INTO t VALUES (REPEAT('x', 17000000), 1)", "UPDATE t SET id = 2, b = 'small'");
    assertThat(shop.catchUp().err()).doesNotContain("Comparing");

    shop.sql("INSERT INTO t VALUES ('', 3)");
    LogPosition place = requireNonNull(new Places(client, shop.name()).load()).position();
    Path log = Path.of(shop.value("SELECT @@datadir"), place.file());
    shop.asRoot("FLUSH BINARY LOGS"); // A server would not start on a current file that is short.
    try (FileChannel file = FileChannel.open(log, StandardOpenOption.WRITE)) {
      file.truncate(place.offset() - 10);
    }
    assertThat(shop.catchUp().err()).contains("lost the end of its log");
  }

  @Test
  @Tag("slow")
  void readsTheLogOverTls(@TempDir Path folder) throws Exception {
    Path key = folder.resolve("key.pem");
    Path certificate = folder.resolve("certificate.pem");
    String request =
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=db -addext subjectAltName=IP:127.0.0.1 -keyout %s -out %s"
            .formatted(key, certificate);
    assertThat(new ProcessBuilder(request.split(" ", -1)).start().waitFor()).isZero();
    List<String> flags =
        List.of(
            "--log-bin=binlog",
            "--binlog-format=ROW",
            "--ssl-key=" + key,
            "--ssl-cert=" + certificate);
    Path home = Folders.temporary("db");
    try (DatabaseServer server =
        DatabaseServer.start(shop.server().engine(), home, home.resolve("log"), flags)) {
      Shop plain = Shop.on(server, cluster);
      plain.sql("CREATE TABLE t (id INT PRIMARY KEY)");
      plain.asRoot("ALTER USER " + plain.name() + " REQUIRE SSL");
      for (String mode : List.of("trust", "verify-full&serverSslCert=" + certificate)) {
        plain.asRoot("INSERT INTO t VALUES (" + mode.length() + ")");
        new Shop(server, plain.url() + "&sslMode=" + mode, cluster).catchUp();
      }
      for (String url :
          List.of(
              plain.url() + "&sslMode=verify-full",
              plain.url().replace("127.0.0.1", "localhost")
                  + "&sslMode=verify-full&serverSslCert="
                  + certificate)) {
        Configuration unproven = Configuration.parse(url.replace("jdbc:mysql", "jdbc:mariadb"));
        assertThatThrownBy(() -> new LogConnection(unproven, new LogPosition("", 4, 0)))
            .isInstanceOf(SSLException.class);
      }
    }
  }

  @Test
  @Tag("slow")
  void writingBackNamesAMissingPrivilege() throws SQLException {
    shop.sql(
        "CREATE TABLE a (id INT PRIMARY KEY)", "CREATE TABLE b LIKE a", "INSERT INTO b VALUES (1)");
    shop.catchUp();
    shop.asRoot("REVOKE DELETE ON " + shop.name() + ".* FROM " + shop.name());
    client.datastore("b").delete("1", "BASE");
    assertThat(shop.mirror("--to", "--until-caught-up").err())
        .contains("DELETE command denied")
        .doesNotContain("Trying again");
  }

  @Test
  void saysWhatTheSourceLacks() throws SQLException {
    shop.sql("CREATE TABLE t (id INT)");
    assertThat(shop.mirror("--from").err()).contains("t has no primary key");
    shop.asRoot(
        "ALTER TABLE t ADD PRIMARY KEY (id)",
        "REVOKE REPLICATION SLAVE ON *.* FROM " + shop.name());
    assertThat(shop.mirror("--from").err()).contains("REPLICATION SLAVE").doesNotContain("secret");
    shop.asRoot(
        "REVOKE REPLICATION CLIENT, PROCESS ON *.* FROM " + shop.name(),
        "SET GLOBAL binlog_format = MIXED");
    String complaint = shop.mirror("--from").err();
    shop.asRoot("SET GLOBAL binlog_format = 'ROW'");
    assertThat(complaint)
        .contains("binlog_format=ROW", "REPLICATION CLIENT", "PROCESS")
        .hasLineCount(1);
  }
}
