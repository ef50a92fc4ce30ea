package dev.cellar.sql;

import com.zaxxer.hikari.HikariConfig;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The embedded database. */
final class SqliteDialect implements Dialect {
  private static final int BUSY_MILLIS = 10_000;

  /** Writes wait while the file is rebuilt, so a larger one is left as it is. */
  private static final long MAX_REBUILT_BYTES = 128 << 20;

  /** After a rebuild, the next waits this many times as long as that one took. */
  private static final int REBUILD_REST = 10;

  private final Path file;
  private volatile long nextRebuildNanos = System.nanoTime();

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
    sql.execute("PRAGMA page_size = 8192");
    sql.execute("PRAGMA auto_vacuum = FULL");
    sql.execute("PRAGMA journal_mode = WAL");
    return "sqlite";
  }

  /**
   * It rebuilds a small file too. SQLite zeroes a row where it deletes it, but may have left a copy
   * in the unused part of a page that it once moved the row from.
   */
  @Override
  public boolean truncateLog(Sql sql) throws SQLException {
    if (!checkpoint(sql)) {
      return false;
    }
    String size = "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()";
    if (sql.query(size, row -> row.getLong(1)).getFirst() > MAX_REBUILT_BYTES) {
      return true;
    }
    long start = System.nanoTime();
    if (start - nextRebuildNanos < 0) {
      return false;
    }
    // Or the copy would be made outside the data directory.
    sql.execute("PRAGMA temp_store = MEMORY");
    try {
      sql.execute("VACUUM");
      return checkpoint(sql);
    } finally {
      long end = System.nanoTime();
      nextRebuildNanos = end + REBUILD_REST * (end - start);
      sql.execute("PRAGMA temp_store = DEFAULT");
    }
  }

  private static boolean checkpoint(Sql sql) throws SQLException {
    // Writes wait for this, so it gives up on a reader that takes long, as a copy does.
    sql.execute("PRAGMA busy_timeout = 100");
    try {
      return sql.query("PRAGMA wal_checkpoint(TRUNCATE)", row -> row.getInt(1)).getFirst() == 0;
    } finally {
      sql.execute("PRAGMA busy_timeout = " + BUSY_MILLIS);
    }
  }

  @Override
  public boolean singleWriter() {
    return true;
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

  @Override
  public String unionMember(String query) {
    return "SELECT * FROM (" + query + ")";
  }

  @Override
  public String listTables() {
    return "SELECT name FROM sqlite_schema WHERE type = 'table'";
  }
}
