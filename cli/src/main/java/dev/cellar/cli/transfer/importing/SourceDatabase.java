package dev.cellar.cli.transfer.importing;

import dev.cellar.cli.CommandException;
import dev.cellar.sql.MySqlUrl;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.mariadb.jdbc.Configuration;

/** A connection to the database that tables come from. Its errors hold no password. */
public final class SourceDatabase implements AutoCloseable {
  public static final String PASSWORD_VARIABLE = "CELLAR_FROM_PASSWORD";
  private static final Pattern PASSWORD = Pattern.compile("(?i)password\\w*=([^&]+)");

  private final String url;
  private final Connection connection;
  private final Configuration configuration;

  /** Reads the row that a result is at. */
  public interface RowReader {
    void read(ResultSet row) throws SQLException;
  }

  public SourceDatabase(String url, @Nullable String password) {
    this.url = url;
    if (!url.matches("jdbc:(mysql|mariadb)://[^@/?=]+/[^@/?=]+(\\?.*)?")) {
      throw new CommandException(
          "the database URL must look like jdbc:mysql://HOST:PORT/SCHEMA?user=NAME, with the password in "
              + PASSWORD_VARIABLE
              + " or --password-file");
    }
    MySqlUrl server = MySqlUrl.checked(url);
    Properties properties = server.properties();
    properties.setProperty("connectTimeout", "10000");
    if (password != null) {
      properties.setProperty("password", password);
    }
    try {
      configuration = Configuration.parse(server.forDriver(), properties);
      connection = DriverManager.getConnection(server.forDriver(), properties);
    } catch (SQLException | IllegalArgumentException e) {
      throw failure(e);
    }
  }

  /** Undoes whatever server settings would change values, cut a result short or end a long read. */
  public void resetSession() {
    try (Statement sql = connection.createStatement()) {
      sql.execute(
          "SET SESSION time_zone = '+00:00', sql_mode = 'ALLOW_INVALID_DATES', net_write_timeout = 600,"
              + " autocommit = 1, sql_quote_show_create = 1, character_set_results = utf8mb4, sql_select_limit = 18446744073709551615, "
              + (mariadb() ? "max_statement_time = 0" : "max_execution_time = 0"));
    } catch (SQLException e) {
      throw failure(e);
    }
  }

  void beginSnapshot() {
    resetSession();
    execute("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", List.of());
    execute("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY", List.of());
  }

  public boolean mariadb() {
    try {
      return connection.getMetaData().getDatabaseProductVersion().contains("MariaDB");
    } catch (SQLException e) {
      throw failure(e);
    }
  }

  /** The URL as the driver reads it, with the password. */
  public Configuration configuration() {
    return configuration;
  }

  /** Gives up on a server that stays silent for this long. */
  public void limitSilence(Duration limit) {
    try {
      connection.setNetworkTimeout(Runnable::run, (int) limit.toMillis());
    } catch (SQLException e) {
      throw failure(e);
    }
  }

  public void execute(String sql, List<? extends @Nullable Object> parameters) {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      for (int i = 0; i < parameters.size(); i++) {
        statement.setObject(i + 1, parameters.get(i));
      }
      statement.execute();
    } catch (SQLException e) {
      throw failure(e);
    }
  }

  /** A small result as text, with the empty string for NULL. */
  public List<List<String>> rows(String sql, Object... parameters) {
    List<List<String>> rows = new ArrayList<>();
    query(
        sql,
        List.of(parameters),
        row -> {
          List<String> values = new ArrayList<>();
          for (int i = 1; i <= row.getMetaData().getColumnCount(); i++) {
            values.add(Objects.toString(row.getString(i), ""));
          }
          rows.add(values);
        });
    return rows;
  }

  public String value(String sql, Object... parameters) {
    return rows(sql, parameters).getFirst().getFirst();
  }

  /** Streams a result, one row in memory at a time. */
  public void query(String sql, List<Object> parameters, RowReader reader) {
    try {
      // Closing a result reads the rest of it, so after a failure that is left to close().
      PreparedStatement statement = connection.prepareStatement(sql);
      for (int i = 0; i < parameters.size(); i++) {
        statement.setObject(i + 1, parameters.get(i));
      }
      statement.setFetchSize(1);
      ResultSet rows = statement.executeQuery();
      while (rows.next()) {
        reader.read(rows);
      }
      statement.close();
    } catch (SQLException e) {
      throw failure(e);
    }
  }

  /** The names of the types of a query's columns, as the driver has them. */
  List<String> typesOf(String query) {
    try (Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery(query + " LIMIT 0")) {
      List<String> types = new ArrayList<>();
      for (int i = 1; i <= rows.getMetaData().getColumnCount(); i++) {
        types.add(rows.getMetaData().getColumnTypeName(i));
      }
      return types;
    } catch (SQLException e) {
      throw failure(e);
    }
  }

  /** Names the server and the schema, and nothing secret. */
  public String place() {
    return url.replaceFirst("\\?.*", "");
  }

  @Override
  public void close() {
    try {
      connection.abort(Runnable::run);
    } catch (SQLException _) {
      // The server rolls back what is not committed.
    }
  }

  private SourceException failure(Exception e) {
    String message = String.valueOf(e.getMessage()).replaceFirst("^\\(conn=\\d+\\) ", "");
    for (Matcher secret = PASSWORD.matcher(url); secret.find(); ) {
      message = message.replace(secret.group(1), "***");
    }
    message = "the source database: " + message;
    return e instanceof SQLException sql
        ? new SourceException(message, sql.getErrorCode(), Objects.toString(sql.getSQLState(), ""))
        : new SourceException(message, 0, "");
  }
}
