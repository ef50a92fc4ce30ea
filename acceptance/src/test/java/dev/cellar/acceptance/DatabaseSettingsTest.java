package dev.cellar.acceptance;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.sql.Database;
import dev.cellar.sql.OwnerStamp;
import dev.cellar.sql.StateTable;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.util.Bytes;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A database server whose settings are changed while it is in use. */
class DatabaseSettingsTest {
  private static final String FLUSH = "innodb_flush_log_at_trx_commit";

  private static DatabaseServer server;

  @BeforeAll
  static void start() {
    server = DatabaseServer.start(DatabaseServer.engines().getFirst());
  }

  @AfterAll
  static void stop() {
    server.close();
  }

  @AfterEach
  void restore() {
    server.administer("SET GLOBAL " + FLUSH + " = 1");
  }

  @Test
  void noCommitIsReportedAndNoIndexClaimedOnceCommitsAreNotDurable() {
    OwnerStamp stamp = new OwnerStamp(OwnerStamp.FORMAT, "c", "n1", "127.0.0.1:1");
    try (Database database = Database.connect(server.newDatabaseUrl())) {
      database.claim(stamp);
      database.advance(1, _ -> {});
      server.administer("SET GLOBAL " + FLUSH + " = 2");
      assertThatThrownBy(() -> database.advance(2, _ -> {})).hasMessageContaining(FLUSH);
      assertThatThrownBy(() -> database.claim(stamp)).hasMessageContaining(FLUSH);
    }
  }

  /** A chained transaction would stay open in the pool, and show every later read one moment. */
  @Test
  void readsSeeTheLatestCommitOnAServerThatChainsTransactions() {
    server.administer("SET GLOBAL completion_type = 'CHAIN'");
    try (Database database = Database.connect(server.newDatabaseUrl())) {
      database.claim(new OwnerStamp(OwnerStamp.FORMAT, "c", "n1", "127.0.0.1:1"));
      database.write(_ -> {});
      database.read(sql -> {
        assertThat(StateTable.readAll(sql)).isEmpty();
        database.write(other -> StateTable.put(other, Map.of("a", Bytes.utf8("1"))));
        return assertThat(StateTable.readAll(sql)).containsOnlyKeys("a");
      });
    } finally {
      server.administer("SET GLOBAL completion_type = 'NO_CHAIN'");
    }
  }

  @Test
  void aRunningNodeSaysSoAndGoesOnOnceTheSettingIsBack() {
    try (LocalCluster cluster = new LocalCluster()) {
      cluster.add(options -> options.withDatabase(server.newDatabaseUrl()));
      cluster.create("d", "{}");
      String cell = Http.cell("d", "r", "c");
      cluster.http().put(cell, "1").ok();

      server.administer("SET GLOBAL " + FLUSH + " = 2");
      eventually()
          .untilAsserted(
              () -> assertThat(cluster.status().get("warnings").toString()).contains(FLUSH));
      restore();
      eventually()
          .untilAsserted(() -> assertThat(cluster.http().get(cell).ok().text()).isEqualTo("1"));
      cluster.http().put(cell, "2").ok();
    }
  }
}
