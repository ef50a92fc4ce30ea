package dev.cellar.cli.transfer.mirror;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.client.CellarClient;
import dev.cellar.client.Json;
import dev.cellar.testkit.ChildProcess;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.DatabaseServer.Engine;
import dev.cellar.testkit.ProcessCluster;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * A writer that never pauses, mirrored through {@code kill -9} of the mirror, a node and the
 * source.
 */
@Tag("slow")
class MirrorKillsTest {
  private final AtomicInteger commits = new AtomicInteger();
  private final AtomicBoolean frozen = new AtomicBoolean();

  @ParameterizedTest
  @MethodSource("dev.cellar.testkit.DatabaseServer#engines")
  void nothingIsLostThroughKillsASwitchAndASwitchBack(Engine engine, @TempDir Path folder)
      throws SQLException {
    try (DatabaseServer server = Shop.server(engine);
        ProcessCluster cluster = new ProcessCluster()) {
      String node = cluster.add();
      Shop shop = Shop.on(server, cluster);
      shop.sql(
          Shop.everyTypeTable("t"),
          "CREATE TABLE u (name VARCHAR(9), t INT, PRIMARY KEY (name, t), FOREIGN KEY (t) REFERENCES t (id) ON DELETE CASCADE ON UPDATE CASCADE)",
          "INSERT INTO t (id) WITH RECURSIVE s (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM s WHERE n < 99) SELECT a.n * 100 + b.n FROM s a, s b",
          "INSERT INTO u SELECT IF(id % 2, 'a', 'B'), id FROM t WHERE id < 4500");
      CompletableFuture<Void> writer =
          CompletableFuture.runAsync(() -> write(shop), Thread::startVirtualThread);
      List<ChildProcess> mirrors = new ArrayList<>();
      Runnable start =
          () -> {
            ChildProcess mirror =
                ProcessCluster.cellar(
                    List.of(), shop.arguments("--from"), folder.resolve("log" + mirrors.size()));
            mirrors.add(mirror);
            eventually()
                .untilAsserted(
                    () -> assertThat(mirror.log()).containsAnyOf("Reading", "Following"));
            awaitCommits();
          };
      try {
        start.run();
        mirrors.getLast().kill();
        start.run();
        ChildProcess zombie = mirrors.getLast();
        zombie.signal("STOP");
        start.run();
        zombie.signal("CONT");
        assertThat(zombie.awaitExit(Duration.ofMinutes(1))).isEqualTo(1);
        assertThat(zombie.log()).contains("taken over").doesNotContain("BinaryLogClient");
        cluster.kill(node);
        cluster.revive();
        awaitCommits();
        server.restart();
        awaitCommits();
        shop.sql("INSERT INTO t (id) VALUES (-1)");
        eventually()
            .untilAsserted(() ->
                assertThat(cluster.http().get("/v1/datastores/t/rows/-1/BASE").status())
                    .as(mirrors.getLast().log())
                    .isEqualTo(200));
      } finally {
        frozen.set(true);
        ChildProcess.killAll(mirrors);
      }
      writer.join();
      shop.catchUp();

      try (CellarClient client = CellarClient.connect(cluster.url())) {
        ChildProcess back =
            ProcessCluster.cellar(List.of(), shop.arguments("--to"), folder.resolve("back"));
        for (int n = 1; n <= 300; n++) {
          client
              .datastore("t")
              .put(
                  "" + (20_000 + n % 30), "BASE", Json.from(Map.of("id", 20_000 + n % 30, "n", n)));
          if (n == 150) {
            eventually()
                .until(() -> !shop.value("SELECT COUNT(*) FROM t WHERE id >= 20000").equals("0"));
            back.kill();
          }
        }
        shop.mirror("--to", "--until-caught-up").ok();
        assertThat(shop.mirror("--from", "--verify").out()).endsWith("no difference\n");
        client.datastore("t").patch("-1", "BASE", Json.parse("{\"n\":1}"));
        assertThat(shop.mirror("--from", "--verify").out())
            .contains("t \"-1\" differs in n", "1 differ");
      }
    }
  }

  private void awaitCommits() {
    int goal = commits.get() + 100;
    eventually().until(() -> commits.get() >= goal);
  }

  private void write(Shop shop) {
    Random random = new Random(16);
    while (!frozen.get()) {
      try (Connection connection = shop.connect();
          Statement statement = connection.createStatement()) {
        while (!frozen.get()) {
          int id = random.nextInt(300) * 33;
          statement.execute(
              switch (random.nextInt(6)) {
                case 0 -> Shop.everyTypeRow("t", id);
                case 1 -> "DELETE FROM t WHERE id = " + id;
                case 2 ->
                    "UPDATE IGNORE t SET id = " + random.nextInt(300) * 33 + " WHERE id = " + id;
                case 3 -> "INSERT IGNORE INTO u VALUES ('c', " + id + ")";
                default -> "UPDATE t SET n = n + 1 WHERE id BETWEEN " + id + " AND " + (id + 3);
              });
          commits.incrementAndGet();
          LockSupport.parkNanos(1_000_000); // Leaves processor time for the others.
        }
      } catch (SQLException _) {
        LockSupport.parkNanos(50_000_000); // The source is down.
      }
    }
  }
}
