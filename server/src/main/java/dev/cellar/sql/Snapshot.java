package dev.cellar.sql;

import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** A view of the database that does not change. One thread uses it at a time. */
public final class Snapshot implements AutoCloseable {
  private final Connection connection;
  private final Sql sql;

  Snapshot(Connection connection, Sql sql) {
    this.connection = connection;
    this.sql = sql;
  }

  public <T extends @Nullable Object> T read(Database.Query<T> query) {
    try {
      return query.run(sql);
    } catch (SQLException e) {
      throw Database.failed(e);
    }
  }

  @Override
  public void close() {
    try (connection) {
      connection.rollback();
    } catch (SQLException e) {
      throw Database.failed(e);
    }
  }
}
