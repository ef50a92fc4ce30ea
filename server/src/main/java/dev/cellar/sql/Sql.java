package dev.cellar.sql;

import dev.cellar.util.Bytes;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One borrowed connection. Values are always bound, never written into a statement. */
public final class Sql {
  /** No statement is larger, so whatever Cellar accepts fits every replica's packet limit. */
  static final int MAX_STATEMENT_BYTES = 4 << 20;

  /** The driver keeps its buffer only between statements of 64 to 128 KiB. */
  private static final int INSERT_BYTES = 126 << 10;

  /** The most that the protocol adds to a value. */
  private static final int VALUE_BYTES = 6;

  private static final int INSERT_ROWS = 256;

  private final Connection connection;
  private final Dialect dialect;
  private final @Nullable KeptQueries kept;

  /** Turns a result's current row into a value. */
  public interface RowReader<T> {
    T read(ResultSet row) throws SQLException;
  }

  /** How items become the rows of a table. */
  interface RowWriter<T> {
    /** Roughly the size of the item's values. */
    int bytes(T item);

    /** Binds the item's values, from the placeholder with this number on. */
    void bind(PreparedStatement statement, int first, T item) throws SQLException;
  }

  private static final RowWriter<List<@Nullable Object>> LISTS =
      new RowWriter<>() {
        @Override
        public int bytes(List<@Nullable Object> row) {
          int bytes = 0;
          for (Object value : row) {
            bytes += value instanceof Bytes string ? string.length() : Long.BYTES;
          }
          return bytes;
        }

        @Override
        public void bind(PreparedStatement statement, int first, List<@Nullable Object> row)
            throws SQLException {
          Sql.bind(statement, first, row);
        }
      };

  Sql(Connection connection, Dialect dialect) {
    this(connection, dialect, null);
  }

  Sql(Connection connection, Dialect dialect, @Nullable KeptQueries kept) {
    this.kept = kept;
    this.connection = connection;
    this.dialect = dialect;
  }

  public Dialect dialect() {
    return dialect;
  }

  public static String placeholders(int count) {
    return "(" + "?,".repeat(count - 1) + "?)";
  }

  static String rows(int count, int columns) {
    String row = placeholders(columns);
    return row + ("," + row).repeat(count - 1);
  }

  public static Bytes bytes(ResultSet row, int column) throws SQLException {
    byte[] value = row.getBytes(column);
    return value == null ? Bytes.EMPTY : Bytes.wrap(value);
  }

  public void execute(String text) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(text);
    }
  }

  public void createTable(String name, String columnsAndPrimaryKey, Dialect.@Nullable Index index)
      throws SQLException {
    for (String statement : dialect.createTable(name, columnsAndPrimaryKey, index)) {
      execute(statement);
    }
  }

  public List<String> tables() throws SQLException {
    return query(dialect.listTables(), row -> row.getString(1));
  }

  /** Returns how many rows matched. */
  public int update(String text, Object... values) throws SQLException {
    return update(text, Arrays.asList(values));
  }

  public int update(String text, List<? extends @Nullable Object> values) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(text)) {
      bind(statement, 1, values);
      return statement.executeUpdate();
    }
  }

  /** The number in the first column of a query's first row, if it has one. */
  Optional<Long> number(String text, Object... values) throws SQLException {
    return query(text, row -> row.getLong(1), values).stream().findFirst();
  }

  public <T> List<T> query(String text, RowReader<T> reader, Object... values) throws SQLException {
    return query(text, Arrays.asList(values), reader);
  }

  public <T> List<T> query(String text, List<Object> values, RowReader<T> reader)
      throws SQLException {
    if (kept == null || !text.startsWith("SELECT")) {
      try (PreparedStatement statement = connection.prepareStatement(text)) {
        return run(statement, values, reader);
      }
    }
    PreparedStatement statement = kept.take(text);
    try {
      List<T> results = run(statement, values, reader);
      kept.keep(text, statement);
      return results;
    } catch (SQLException | RuntimeException | Error e) {
      statement.close();
      throw e;
    }
  }

  private static <T> List<T> run(
      PreparedStatement statement, List<Object> values, RowReader<T> reader) throws SQLException {
    bind(statement, 1, values);
    try (ResultSet rows = statement.executeQuery()) {
      List<T> results = new ArrayList<>();
      while (rows.next()) {
        results.add(reader.read(rows));
      }
      return results;
    }
  }

  /**
   * Writes rows with statements that begin with {@code head}, such as {@code INSERT INTO t (a, b)}.
   */
  public void insert(String head, List<List<@Nullable Object>> rows) throws SQLException {
    if (!rows.isEmpty()) {
      insert(head, rows.getFirst().size(), rows, LISTS, "");
    }
  }

  /** Inserts items into these columns of a table, with statements that end in {@code tail}. */
  <T> void insert(
      String table, List<String> columns, List<T> items, RowWriter<T> writer, String tail)
      throws SQLException {
    String head = "INSERT INTO " + table + " (" + String.join(", ", columns) + ")";
    insert(head, columns.size(), items, writer, tail);
  }

  /**
   * A server gets many rows in a statement, and always a power of two, so that few need preparing.
   * The embedded database runs one small statement again and again.
   */
  private <T> void insert(String head, int width, List<T> items, RowWriter<T> writer, String tail)
      throws SQLException {
    for (int start = 0; start < items.size(); ) {
      int rows = fitting(items, start, writer, width);
      try (PreparedStatement statement =
          connection.prepareStatement(head + " VALUES " + rows(rows, width) + tail)) {
        do {
          bindRows(statement, items.subList(start, start + rows), writer, width);
          statement.executeUpdate();
          start += rows;
        } while (start < items.size() && fitting(items, start, writer, width) == rows);
      }
    }
  }

  private static <T> void bindRows(
      PreparedStatement statement, List<T> items, RowWriter<T> writer, int width)
      throws SQLException {
    for (int i = 0; i < items.size(); i++) {
      writer.bind(statement, 1 + i * width, items.get(i));
    }
  }

  /** The most rows that one statement takes: a power of two, and at least one. */
  private <T> int fitting(List<T> items, int start, RowWriter<T> writer, int width) {
    if (dialect.embedded()) {
      return 1;
    }
    int most = Integer.highestOneBit(Math.min(INSERT_ROWS, items.size() - start));
    long bytes = 0;
    for (int count = 0; count < most; count++) {
      bytes += writer.bytes(items.get(start + count)) + width * VALUE_BYTES;
      if (bytes > INSERT_BYTES) {
        return Math.max(1, Integer.highestOneBit(count));
      }
    }
    return most;
  }

  private static void bind(
      PreparedStatement statement, int first, List<? extends @Nullable Object> values)
      throws SQLException {
    int index = first;
    for (Object value : values) {
      switch (value) {
        case null -> statement.setNull(index, java.sql.Types.BLOB);
        case Bytes bytes -> statement.setBytes(index, bytes.array());
        case Number number -> statement.setLong(index, number.longValue());
        default -> throw new IllegalArgumentException("cannot bind a " + value.getClass());
      }
      index++;
    }
  }
}
