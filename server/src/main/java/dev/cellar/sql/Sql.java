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

  /** Past 128 KiB, the driver allocates a buffer of 1 MiB for each statement. */
  private static final int INSERT_BYTES = 96 << 10;

  private static final int INSERT_ROWS = 256;

  private final Connection connection;
  private final Dialect dialect;

  /** Turns a result's current row into a value. */
  public interface RowReader<T> {
    T read(ResultSet row) throws SQLException;
  }

  Sql(Connection connection, Dialect dialect) {
    this.connection = connection;
    this.dialect = dialect;
  }

  public Dialect dialect() {
    return dialect;
  }

  public static String placeholders(int count) {
    return "(" + "?,".repeat(count - 1) + "?)";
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
      bind(statement, values);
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
    try (PreparedStatement statement = connection.prepareStatement(text)) {
      bind(statement, values);
      try (ResultSet rows = statement.executeQuery()) {
        List<T> results = new ArrayList<>();
        while (rows.next()) {
          results.add(reader.read(rows));
        }
        return results;
      }
    }
  }

  /**
   * Writes rows with multi-row statements that begin with {@code head}, such as {@code INSERT INTO
   * t (a, b)}. Each statement takes a power of two of rows, so that few need preparing.
   */
  public void insert(String head, List<List<@Nullable Object>> rows) throws SQLException {
    insert(head, rows, "");
  }

  /** The same, with statements that end in {@code tail}. */
  void insert(String head, List<List<@Nullable Object>> rows, String tail) throws SQLException {
    for (int start = 0; start < rows.size(); ) {
      int fitting = 0;
      for (long bytes = 0;
          start + fitting < rows.size() && fitting < INSERT_ROWS && bytes < INSERT_BYTES;
          fitting++) {
        for (Object value : rows.get(start + fitting)) {
          bytes += value instanceof Bytes string ? string.length() : Long.BYTES;
        }
      }
      int count = Integer.highestOneBit(fitting);
      List<@Nullable Object> values = new ArrayList<>();
      rows.subList(start, start + count).forEach(values::addAll);
      String row = placeholders(rows.get(start).size());
      update(head + " VALUES " + row + ("," + row).repeat(count - 1) + tail, values);
      start += count;
    }
  }

  private static void bind(PreparedStatement statement, List<? extends @Nullable Object> values)
      throws SQLException {
    int index = 1;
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
