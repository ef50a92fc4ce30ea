package dev.cellar.bench.ycsb;

import static dev.cellar.testkit.Cluster.eventually;

import dev.cellar.bench.rig.Servers;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.DatabaseServer.Engine;
import java.net.URI;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;

/** MySQL replication as durable as Raft's: a commit returns once a majority has fsynced it. */
final class SemiSync {
  private SemiSync() {}

  static DatabaseServer source() {
    return Servers.start(Engine.MYSQL, "--plugin-load-add=semisync_source.so");
  }

  /** Takes a URL of the source, and the replica's number, from 1. */
  static DatabaseServer replica(String url, int number) {
    DatabaseServer replica =
        Servers.start(
            Engine.MYSQL,
            "--server-id=" + (1 + number),
            "--plugin-load-add=semisync_replica.so",
            "--rpl-semi-sync-replica-enabled=ON",
            // By default a replica acknowledges what it has not fsynced.
            "--sync-relay-log=1",
            // The relay log is the durable copy, so applying it need not fsync again.
            "--skip-log-bin",
            "--innodb-flush-log-at-trx-commit=2");
    replica.administer(
        "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_USER = 'root', SOURCE_PORT = "
            + URI.create(url.substring("jdbc:".length())).getPort(),
        "START REPLICA");
    return replica;
  }

  static void requireMajority(DatabaseServer source, String url, int copies) {
    source.administer(
        "SET GLOBAL rpl_semi_sync_source_wait_for_replica_count = " + copies / 2,
        // After this many milliseconds, MySQL would carry on without its replicas.
        "SET GLOBAL rpl_semi_sync_source_timeout = " + Integer.MAX_VALUE,
        "SET GLOBAL rpl_semi_sync_source_enabled = ON");
    eventually().until(() -> status(url, "clients") == copies - 1);
  }

  /** Throws unless every replica is still there and every commit waited for its majority. */
  static void verify(String url, int copies) {
    long replicas = status(url, "clients");
    long acknowledged = status(url, "yes_tx");
    long unacknowledged = status(url, "no_tx");
    if (replicas != copies - 1 || acknowledged == 0 || unacknowledged != 0) {
      throw new IllegalStateException(
          "the run does not count: %d replicas acknowledged %d commits and missed %d"
              .formatted(replicas, acknowledged, unacknowledged));
    }
  }

  private static long status(String url, String name) {
    try (Connection connection = DatabaseServer.connect(url);
        Statement statement = connection.createStatement();
        ResultSet row =
            statement.executeQuery("SHOW GLOBAL STATUS LIKE 'Rpl_semi_sync_source_" + name + "'")) {
      row.next();
      return row.getLong("Value");
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }
}
