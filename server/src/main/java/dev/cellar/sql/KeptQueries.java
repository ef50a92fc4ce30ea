package dev.cellar.sql;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The queries that one connection ran last, still prepared. SQLite's driver keeps none, and
 * preparing a short query costs as much as running it. They end with their connection.
 */
final class KeptQueries {
  private static final int MOST = 32;

  private final Connection connection;
  private final SequencedMap<String, PreparedStatement> idle = new LinkedHashMap<>();

  /** Those of all connections of a pool. */
  static final class OfPool {
    private final Map<Connection, KeptQueries> byConnection = new ConcurrentHashMap<>();

    KeptQueries of(Connection borrowed) throws SQLException {
      Connection physical = borrowed.unwrap(Connection.class);
      KeptQueries known = byConnection.get(physical);
      if (known != null) {
        return known;
      }
      for (Connection other : List.copyOf(byConnection.keySet())) {
        if (other.isClosed()) {
          byConnection.remove(other);
        }
      }
      return byConnection.computeIfAbsent(physical, KeptQueries::new);
    }
  }

  private KeptQueries(Connection connection) {
    this.connection = connection;
  }

  /** The caller must {@link #keep} or close it. */
  PreparedStatement take(String text) throws SQLException {
    PreparedStatement kept = idle.remove(text);
    return kept != null ? kept : connection.prepareStatement(text);
  }

  void keep(String text, PreparedStatement statement) throws SQLException {
    statement.clearParameters();
    PreparedStatement surplus = idle.put(text, statement);
    if (idle.size() > MOST) {
      surplus = idle.pollFirstEntry().getValue();
    }
    if (surplus != null) {
      surplus.close();
    }
  }
}
