package dev.cellar.bench.ycsb;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import dev.cellar.bench.rig.Servers;
import dev.cellar.testkit.DatabaseServer;
import java.io.IOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * A bare server with a table of JSON: a connection a thread, and a statement an operation. Further
 * copies are semi-synchronous replicas, which serve no reads.
 */
final class SqlContender implements Contender {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final ObjectReader RECORD =
      JSON.readerFor(new TypeReference<Map<String, String>>() {});

  private final List<DatabaseServer> servers = new ArrayList<>();
  private final String url;

  SqlContender(DatabaseServer.Engine engine, int copies) throws SQLException {
    servers.add(copies == 1 ? Servers.start(engine, "--skip-log-bin") : SemiSync.source());
    url = servers.getFirst().newDatabaseUrl() + "&useServerPrepStmts=true";
    while (servers.size() < copies) {
      servers.add(SemiSync.replica(url, servers.size()));
    }
    if (copies > 1) {
      SemiSync.requireMajority(servers.getFirst(), url, copies);
    }
    try (Connection connection = DatabaseServer.connect(url);
        Statement statement = connection.createStatement()) {
      statement.execute("CREATE TABLE records (id VARBINARY(64) PRIMARY KEY, body JSON NOT NULL)");
    }
  }

  /** Its connection ends with the server. */
  @Override
  public Session open() throws SQLException {
    Connection connection = DatabaseServer.connect(url);
    return new Statements(
        connection.prepareStatement("SELECT body FROM records WHERE id = ?"),
        connection.prepareStatement("INSERT INTO records (body, id) VALUES (?, ?)"),
        connection.prepareStatement("UPDATE records SET body = ? WHERE id = ?"));
  }

  @Override
  public void close() {
    try {
      if (servers.size() > 1) {
        SemiSync.verify(url, servers.size());
      }
    } finally {
      servers.forEach(DatabaseServer::close);
    }
  }

  private record Statements(
      PreparedStatement select, PreparedStatement insert, PreparedStatement update)
      implements Session {
    @Override
    public Map<String, String> read(String key) throws SQLException, IOException {
      select.setString(1, key);
      try (ResultSet rows = select.executeQuery()) {
        if (!rows.next()) {
          throw new SQLException("no record " + key);
        }
        return RECORD.readValue(rows.getString(1));
      }
    }

    @Override
    public void write(String key, Map<String, String> record, boolean isNew)
        throws SQLException, IOException {
      PreparedStatement statement = isNew ? insert : update;
      statement.setString(1, JSON.writeValueAsString(record));
      statement.setString(2, key);
      if (statement.executeUpdate() != 1) {
        throw new SQLException("no record " + key);
      }
    }
  }
}
