package dev.cellar.sql;

import com.zaxxer.hikari.HikariConfig;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The embedded database. */
final class SqliteDialect implements Dialect {
  private static final int BUSY_MILLIS = 10_000;

  private final Path file;

  SqliteDialect(Path file) {
    this.file = file;
  }

  @Override
  public void configure(HikariConfig pool) {
    pool.setDriverClassName("org.sqlite.JDBC");
    pool.setJdbcUrl("jdbc:sqlite:" + file.toAbsolutePath().toUri());
    pool.addDataSourceProperty("synchronous", "FULL");
    pool.addDataSourceProperty("busy_timeout", Integer.toString(BUSY_MILLIS));
    // Zeroes what is deleted. Any version may be of a row that is erased later.
    pool.addDataSourceProperty("secure_delete", "true");
    pool.addDataSourceProperty("cache_size", "-16384");
    pool.addDataSourceProperty("journal_size_limit", "67108864");
    pool.addDataSourceProperty("jdbc.get_generated_keys", "false");
  }

  @Override
  public String inspect(Sql sql) throws SQLException {
    // These count only while the file is new. A page of 8 KiB keeps a 1 KB cell out of overflow
    // pages, and vacuuming gives the space of dropped tables back.
    sql.execute("PRAGMA page_size = " + SqliteFiles.PAGE_BYTES);
    sql.execute("PRAGMA auto_vacuum = FULL");
    sql.execute("PRAGMA journal_mode = WAL");
    return "sqlite";
  }

  static boolean checkpoint(Sql sql, String mode) throws SQLException {
    // Writes wait for this, so it gives up on a reader that takes long, as a copy does.
    sql.execute("PRAGMA busy_timeout = 100");
    try {
      return sql.query("PRAGMA wal_checkpoint(" + mode + ")", row -> row.getInt(1)).getFirst() == 0;
    } finally {
      sql.execute("PRAGMA busy_timeout = " + BUSY_MILLIS);
    }
  }

  @Override
  public boolean embedded() {
    return true;
  }

  @Override
  public void begin(Connection connection) throws SQLException {
    connection.setAutoCommit(false);
  }

  @Override
  public String binary(int maxBytes) {
    return "BLOB";
  }

  @Override
  public List<String> createTable(String name, String columnsAndPrimaryKey, @Nullable Index index) {
    String table = "CREATE TABLE IF NOT EXISTS %s (%s)".formatted(name, columnsAndPrimaryKey);
    if (index == null) {
      // These have the large rows, which a clustered table would read whole at each comparison.
      return List.of(table);
    }
    return List.of(
        table + " WITHOUT ROWID",
        "CREATE %sINDEX IF NOT EXISTS %s_by_key ON %s (%s)"
            .formatted(index.unique() ? "UNIQUE " : "", name, name, index.columns()));
  }

  @Override
  public String createClustered(String name, String columnsAndPrimaryKey) {
    return "CREATE TABLE IF NOT EXISTS %s (%s) WITHOUT ROWID".formatted(name, columnsAndPrimaryKey);
  }

  @Override
  public String unlessOlder(List<String> columns, String version) {
    return Stream.concat(columns.stream(), Stream.of(version))
        .map(it -> it + " = excluded." + it)
        .collect(
            Collectors.joining(
                ", ",
                " ON CONFLICT DO UPDATE SET ",
                " WHERE excluded." + version + " > " + version));
  }

  @Override
  public String usingIndex(String table) {
    return table + " INDEXED BY " + table + "_by_key";
  }

  @Override
  public String usingPrimaryKey(String table) {
    return table;
  }

  @Override
  public Clause compare(List<String> columns, String operator, List<Object> values) {
    return new Clause(
        "(%s) %s %s"
            .formatted(String.join(", ", columns), operator, Sql.placeholders(columns.size())),
        values);
  }

  /** A bare list of rows would be tested against the whole index. */
  @Override
  public String among(List<String> columns, int rows) {
    return "(%s) IN (SELECT * FROM (VALUES %s))"
        .formatted(String.join(", ", columns), Sql.rows(rows, columns.size()));
  }

  @Override
  public String unionMember(String query) {
    return "SELECT * FROM (" + query + ")";
  }

  @Override
  public String listTables() {
    return "SELECT name FROM sqlite_schema WHERE type = 'table'";
  }
}
