package dev.cellar.sql;

import com.zaxxer.hikari.HikariDataSource;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import org.sqlite.JDBC;

/**
 * An SQLite database in memory, which outlives the processes that open it. Time passes before and
 * after each use of its one connection, and never during one.
 */
public final class SimulatedDatabase implements AutoCloseable {
  /** How a commit fails. */
  public enum Failure {
    ROLLED_BACK,
    COMMITTED
  }

  private static final Dialect SQLITE = new SqliteDialect(Path.of("unused"));

  /** There is no file to set up. */
  private static final Dialect IN_MEMORY =
      proxy(
          Dialect.class,
          (_, method, arguments) ->
              switch (method.getName()) {
                case "inspect" -> "sqlite";
                default -> pass(SQLITE, method, arguments);
              });

  private final Connection connection;
  private final Map<String, PreparedStatement> prepared = new HashMap<>();
  private boolean borrowed;
  private boolean autoCommit;
  private boolean dirty;
  private Failure nextCommit;

  public SimulatedDatabase() {
    try {
      Properties options = new Properties();
      options.setProperty("jdbc.get_generated_keys", "false");
      connection = JDBC.createConnection("jdbc:sqlite::memory:", options);
      connection.setAutoCommit(false);
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  /** {@code latency} runs on the calling thread, on both sides of each use. */
  public Database open(Runnable latency) {
    Connection lent =
        proxy(Connection.class, (_, method, arguments) -> call(method, arguments, latency));
    return new Database(
        IN_MEMORY,
        new HikariDataSource() {
          @Override
          public Connection getConnection() {
            latency.run();
            if (borrowed) {
              throw new IllegalStateException("a thread waits while it holds the connection");
            }
            borrowed = true;
            autoCommit = true;
            return lent;
          }
        });
  }

  /** Makes the next commit fail, or none if null. */
  public void failNextCommit(Failure how) {
    nextCommit = how;
  }

  /** Reads what is committed, in no time. */
  public <T> T inspect(Database.Query<T> query) {
    try {
      return query.run(
          new Sql(proxy(Connection.class, (_, m, arguments) -> call(m, arguments, null)), SQLITE));
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  @Override
  public void close() {
    try {
      connection.close();
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  private Object call(Method method, Object[] arguments, Runnable latency) throws Throwable {
    switch (method.getName()) {
      case "unwrap" -> {
        return connection;
      }
      case "prepareStatement" -> {
        return prepare((String) arguments[0]);
      }
      case "createStatement" -> {
        dirty = true;
        return connection.createStatement();
      }
      case "setAutoCommit" -> autoCommit = (Boolean) arguments[0];
      case "rollback" -> endTransaction(false);
      case "commit" -> {
        Failure failure = nextCommit;
        nextCommit = null;
        endTransaction(failure != Failure.ROLLED_BACK);
        if (failure != null) {
          throw new SQLException("the connection broke during a commit");
        }
      }
      case "close" -> {
        endTransaction(autoCommit);
        borrowed = false;
        latency.run();
      }
      default -> throw new UnsupportedOperationException(method.getName());
    }
    return null;
  }

  private void endTransaction(boolean commit) throws SQLException {
    if (dirty && commit) {
      connection.commit();
    } else if (dirty) {
      connection.rollback();
    }
    dirty = false;
  }

  /** Statements are kept, since preparing them would take most of a simulation's time. */
  private PreparedStatement prepare(String text) throws SQLException {
    dirty |= !text.startsWith("SELECT");
    if (!prepared.containsKey(text)) {
      PreparedStatement kept = connection.prepareStatement(text);
      prepared.put(
          text,
          proxy(
              PreparedStatement.class,
              (_, method, arguments) ->
                  method.getName().equals("close") ? null : pass(kept, method, arguments)));
    }
    return prepared.get(text);
  }

  private static Object pass(Object target, Method method, Object[] arguments) throws Throwable {
    try {
      return method.invoke(target, arguments);
    } catch (InvocationTargetException e) {
      throw e.getCause();
    }
  }

  private static <T> T proxy(Class<T> type, InvocationHandler handler) {
    return type.cast(
        Proxy.newProxyInstance(Dialect.class.getClassLoader(), new Class<?>[] {type}, handler));
  }
}
