package dev.cellar.cli.transfer.mirror;

import static dev.cellar.cli.transfer.importing.SourceTable.quote;

import dev.cellar.cli.CommandException;
import dev.cellar.cli.transfer.importing.SourceDatabase;
import dev.cellar.cli.transfer.importing.SourceException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.mariadb.jdbc.Configuration;

/** What the mirror asks the source about its settings, its log and its commits. */
final class Source implements AutoCloseable {
  private static final int LOCK_TIMEOUT = 1205;
  private static final int DEADLOCK = 1213;
  private static final int DENIED = 1227;
  private static final String COMMITTING =
      "SELECT id, time FROM information_schema.processlist WHERE id <> CONNECTION_ID()"
          + " AND command <> 'Daemon' AND command NOT LIKE 'Binlog%' AND (LOWER(state) REGEXP"
          + " 'commit|semi-sync ack|query end|writing to binlog' OR LOWER(info) LIKE '%xa commit%')";

  private final SourceDatabase database;
  private final String statusQuery;

  Source(SourceDatabase database) {
    this.database = database;
    try {
      database.resetSession();
      database.limitSilence(Duration.ofMinutes(10));
      database.execute(
          "SET SESSION innodb_lock_wait_timeout = 1, lock_wait_timeout = 60", List.of());
      database.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", List.of());
      boolean older =
          database.mariadb() || database.value("SELECT VERSION()").matches("(5|8\\.[01])\\..*");
      statusQuery = older ? "SHOW MASTER STATUS" : "SHOW BINARY LOG STATUS";
    } catch (RuntimeException e) {
      database.close();
      throw e;
    }
  }

  SourceDatabase database() {
    return database;
  }

  /** Refuses a source whose log would not show every change, and returns warnings. */
  List<String> check() {
    Map<String, String> settings = settings();
    List<String> missing = new ArrayList<>();
    Map<String, String> needed =
        new TreeMap<>(
            Map.of("log_bin", "ON", "binlog_format", "ROW", "binlog_order_commits", "ON"));
    if (!database
        .rows(
            "SELECT id FROM information_schema.processlist WHERE user = 'system user' AND command <> 'Daemon'")
        .isEmpty()) {
      needed.put("log_slave_updates", "ON"); // It is a replica.
    }
    needed.forEach((name, value) -> {
      if (!settings.getOrDefault(name, value).equals(value)) {
        missing.add("the setting %s=%s (it is %s)".formatted(name, value, settings.get(name)));
      }
    });
    if (denied(statusQuery)) {
      missing.add("the privilege REPLICATION CLIENT");
    } else {
      String schema = database.value("SELECT DATABASE()");
      for (List<String> status : database.rows(statusQuery)) {
        if ((!status.get(2).isEmpty() && !List.of(status.get(2).split(",", -1)).contains(schema))
            || List.of(status.get(3).split(",", -1)).contains(schema)) {
          missing.add("a binlog_do_db and binlog_ignore_db that log " + schema);
        }
      }
    }
    if (denied("SELECT 1 FROM information_schema.innodb_trx LIMIT 1")) {
      missing.add("the privilege PROCESS");
    }
    if (!missing.isEmpty()) {
      throw new CommandException("the source lacks " + String.join(", ", missing));
    }
    Configuration url = database.configuration();
    if (url.addresses().size() > 1 || url.trustStore() != null || url.keyStore() != null) {
      throw new CommandException(
          "the binary log is read from one host, with no trustStore or keyStore; use serverSslCert");
    }
    long kept = Long.parseLong(settings.getOrDefault("binlog_expire_logs_seconds", "0"));
    return kept > 0 && kept < Duration.ofDays(1).toSeconds()
        ? List.of(
            "The source keeps its log for only %d s, and a mirror that falls further behind must copy again. Raise binlog_expire_logs_seconds."
                .formatted(kept))
        : List.of();
  }

  /** Whether the log and the tables agree after any crash. */
  boolean durable() {
    Map<String, String> settings = settings();
    return "1".equals(settings.get("sync_binlog"))
        && "1".equals(settings.get("innodb_flush_log_at_trx_commit"));
  }

  LogPosition logEnd() {
    List<String> status = database.rows(statusQuery).getFirst();
    return new LogPosition(status.getFirst(), Long.parseLong(status.get(1)), 0);
  }

  /** The end of each file of the log, oldest first. */
  List<LogPosition> logFiles() {
    return database.rows("SHOW BINARY LOGS").stream()
        .map(file -> new LogPosition(file.getFirst(), Long.parseLong(file.get(1)), 0))
        .toList();
  }

  /**
   * Waits until the transaction that changed this row can be read, and so all before it. The log
   * has a transaction before its commit ends, but it keeps its row locks until then.
   */
  void awaitVisible(MirroredTable table, String rowKey) {
    try {
      database.rows(
          "SELECT 1 FROM %s WHERE %s LOCK IN SHARE MODE"
              .formatted(quote(table.name()), table.matching(List.of(rowKey))));
    } catch (SourceException e) {
      if (e.code() != LOCK_TIMEOUT && e.code() != DEADLOCK) {
        throw e;
      }
      awaitCommits(); // A later transaction may be holding the row.
    }
  }

  /** Waits for the commits that are under way, so that all that is in the log can be read. */
  void awaitCommits() {
    long start = System.nanoTime();
    Set<String> waiting = null;
    while (true) {
      long seconds = Duration.ofNanos(System.nanoTime() - start).toSeconds();
      Set<String> committing = new HashSet<>();
      for (List<String> session : database.rows(COMMITTING)) {
        if (Long.parseLong(session.get(1)) >= seconds - 1) { // Else it is a later statement.
          committing.add(session.getFirst());
        }
      }
      if (waiting != null) {
        committing.retainAll(waiting);
      }
      if (committing.isEmpty()) {
        return;
      }
      waiting = committing;
      Retries.pause(Duration.ofMillis(3));
    }
  }

  @Override
  public void close() {
    database.close();
  }

  private Map<String, String> settings() {
    Map<String, String> settings = new HashMap<>();
    database
        .rows("SHOW GLOBAL VARIABLES WHERE variable_name REGEXP 'binlog|^log_|^innodb_flush'")
        .forEach(row -> settings.put(row.getFirst(), row.get(1)));
    return settings;
  }

  private boolean denied(String query) {
    try {
      database.rows(query);
      return false;
    } catch (SourceException e) {
      if (e.code() != DENIED) {
        throw e;
      }
      return true;
    }
  }
}
