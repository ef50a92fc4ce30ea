package dev.cellar.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.testkit.DatabaseServer.Engine;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class DatabaseServerTest {
  /** Other tests rely on this to show that Cellar needs no privilege beyond its schema. */
  @ParameterizedTest
  @MethodSource("dev.cellar.testkit.DatabaseServer#engines")
  void aUserIsConfinedToItsSchema(Engine engine) throws SQLException {
    DatabaseServer server = DatabaseServer.shared(engine);
    try (Connection mine = DatabaseServer.connect(server.newDatabaseUrl());
        Connection other = DatabaseServer.connect(server.newDatabaseUrl());
        Statement statement = mine.createStatement()) {
      assertThat(mine.getMetaData().getDatabaseProductName())
          .isEqualToIgnoringCase(engine.toString());
      statement.execute("CREATE TABLE t (n INT)");
      assertThatThrownBy(
              () -> statement.execute("CREATE TABLE " + other.getCatalog() + ".t (n INT)"))
          .hasMessageContaining("denied");
    }
  }
}
