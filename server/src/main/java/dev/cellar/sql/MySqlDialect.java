package dev.cellar.sql;

import com.zaxxer.hikari.HikariConfig;
import dev.cellar.error.ProblemException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** MySQL and MariaDB, both through MariaDB's driver. */
record MySqlDialect(MySqlUrl url, @Nullable String password) implements Dialect {
  /** With smaller pages InnoDB's keys end at 1,536 bytes, and a cell's takes up to 2,944. */
  private static final int LEAST_PAGE_BYTES = 16 << 10;

  /** What a server says of itself. */
  record Server(String version, long packet, int flush, int page, @Nullable String schema) {
    void check() {
      if (schema == null) {
        throw ProblemException.refused(
            "the database URL names no schema; write it as jdbc:mysql://HOST:PORT/SCHEMA");
      }
      if (packet < Sql.MAX_STATEMENT_BYTES) {
        throw ProblemException.refused(
            "the database's max_allowed_packet is %d; Cellar needs at least %d"
                .formatted(packet, Sql.MAX_STATEMENT_BYTES));
      }
      if (page < LEAST_PAGE_BYTES) {
        throw ProblemException.refused(
            "the database's innodb_page_size is %d, which is too small for Cellar's keys; it needs at least %d, the default"
                .formatted(page, LEAST_PAGE_BYTES));
      }
      if (flush == 0 || flush == 2) {
        throw ProblemException.refused(
            "the database's innodb_flush_log_at_trx_commit is %d, so a power cut could undo its commits; set it to 1"
                .formatted(flush));
      }
    }
  }

  @Override
  public void configure(HikariConfig pool) {
    pool.setDriverClassName("org.mariadb.jdbc.Driver");
    pool.setPassword(password);
    pool.setJdbcUrl(url.forDriver());
    pool.setDataSourceProperties(url.properties());
    pool.setTransactionIsolation("TRANSACTION_REPEATABLE_READ");
    // Strict mode turns a value that does not fit into an error instead of a shorter value.
    // MySQL quotes every bound value for its logs, even if they are off, and is far quicker at that
    // without backslashes. Every query names its index, so the optimizer need not probe that for
    // each value in a list. A commit that chained would leave a transaction open in the pool.
    pool.setConnectionInitSql(
        "SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION,NO_BACKSLASH_ESCAPES',"
            + " lock_wait_timeout = 10, eq_range_index_dive_limit = 1, completion_type = 'NO_CHAIN'");
    pool.addDataSourceProperty("useServerPrepStmts", "true");
    pool.addDataSourceProperty("prepStmtCacheSize", "128");

    pool.addDataSourceProperty("connectTimeout", "3000");
    pool.addDataSourceProperty("socketTimeout", "60000");
  }

  @Override
  public String inspect(Sql sql) throws SQLException {
    Server server =
        sql.query(
                "SELECT VERSION(), @@max_allowed_packet, @@innodb_flush_log_at_trx_commit,"
                    + " @@innodb_page_size, DATABASE()",
                row ->
                    new Server(
                        row.getString(1),
                        row.getLong(2),
                        row.getInt(3),
                        row.getInt(4),
                        row.getString(5)))
            .getFirst();
    server.check();
    return server.version.contains("MariaDB") ? "mariadb" : "mysql";
  }

  @Override
  public void reinspect(Sql sql) throws SQLException {
    inspect(sql);
  }

  @Override
  public boolean embedded() {
    return false;
  }

  /** Turning auto-commit off would take another statement to turn it on again. */
  @Override
  public void begin(Connection connection) throws SQLException {
    new Sql(connection, this).execute("START TRANSACTION");
  }

  @Override
  public String binary(int maxBytes) {
    return "VARBINARY(" + maxBytes + ")";
  }

  @Override
  public List<String> createTable(String name, String columnsAndPrimaryKey, @Nullable Index index) {
    String key =
        index == null
            ? ""
            : ", %sKEY by_key (%s)".formatted(index.unique() ? "UNIQUE " : "", index.columns());
    return List.of(
        "CREATE TABLE IF NOT EXISTS %s (%s%s) ENGINE=InnoDB ROW_FORMAT=DYNAMIC"
            .formatted(name, columnsAndPrimaryKey, key));
  }

  @Override
  public String createClustered(String name, String columnsAndPrimaryKey) {
    return createTable(name, columnsAndPrimaryKey, null).getFirst();
  }

  /** The version is assigned last, since later assignments see the earlier ones. */
  @Override
  public String unlessOlder(List<String> columns, String version) {
    return Stream.concat(columns.stream(), Stream.of(version))
        .map(it -> "%1$s = IF(VALUES(%2$s) > %2$s, VALUES(%1$s), %1$s)".formatted(it, version))
        .collect(Collectors.joining(", ", " ON DUPLICATE KEY UPDATE ", ""));
  }

  @Override
  public String usingIndex(String table) {
    return table + " FORCE INDEX (by_key)";
  }

  @Override
  public String usingPrimaryKey(String table) {
    return table + " FORCE INDEX (PRIMARY)";
  }

  /** Spelled out, since neither server uses an index for an inequality of row values. */
  @Override
  public Clause compare(List<String> columns, String operator, List<Object> values) {
    StringJoiner text = new StringJoiner(" OR ", "(", ")");
    List<Object> bound = new ArrayList<>();
    StringBuilder equalSoFar = new StringBuilder();
    for (int i = 0; i < columns.size(); i++) {
      String test = i == columns.size() - 1 ? operator : operator.substring(0, 1);
      text.add(equalSoFar + columns.get(i) + " " + test + " ?");
      bound.addAll(values.subList(0, i + 1));
      equalSoFar.append(columns.get(i)).append(" = ? AND ");
    }
    return new Clause(text.toString(), bound);
  }

  @Override
  public String among(List<String> columns, int rows) {
    return "(%s) IN (%s)".formatted(String.join(", ", columns), Sql.rows(rows, columns.size()));
  }

  /** A derived table would do too, but each one costs a temporary table. */
  @Override
  public String unionMember(String query) {
    return "(" + query + ")";
  }

  @Override
  public String listTables() {
    return "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE()";
  }

  /** Leaves out the URL, which may hold a password. */
  @Override
  public String toString() {
    return "MySQL";
  }
}
