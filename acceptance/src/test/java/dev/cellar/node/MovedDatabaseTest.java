package dev.cellar.node;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.DatabaseServer.Engine;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.Ports;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A node on MySQL changes its address behind a gateway, and a newcomer takes the former one. */
class MovedDatabaseTest {
  private static final String CELL = "/v1/datastores/d/rows/r/c";

  @Test
  void theNodeKeepsItsOwnDatabaseAndCannotTakeTheNewcomers(@TempDir Path home) {
    DatabaseServer mysql = DatabaseServer.shared(Engine.MYSQL);
    String own = mysql.newDatabaseUrl();
    String newcomers = mysql.newDatabaseUrl();
    String first = Ports.address();
    String second = Ports.address();
    NodeOptions moved = NodeOptions.of(home.resolve("n1"), second);
    NodeOptions gateway =
        NodeOptions.of(home.resolve("g"), Ports.address()).joining(List.of(first, second));
    Http user = new Http(gateway.listen());

    CellarNode original = CellarNode.start(NodeOptions.of(moved.data(), first).withDatabase(own));
    try (original;
        var _ = CellarNode.start(gateway.asGateway())) {
      eventually().untilAsserted(() -> user.patch("/v1/settings", "{\"replication\":1}").ok());
      eventually().untilAsserted(() -> user.put("/v1/datastores/d", "{\"partitions\":1}").ok());
      eventually().untilAsserted(() -> user.put(CELL, "\"kept\"").ok());
      original.close();

      try (var _ = CellarNode.start(moved.withDatabase(own))) {
        eventually().untilAsserted(() -> assertThat(user.get(CELL).ok().text()).contains("kept"));
        CellarNode.start(
                NodeOptions.of(home.resolve("n2"), first)
                    .withDatabase(newcomers)
                    .joining(List.of(second)))
            .close();
      }
    }

    assertThatThrownBy(() -> CellarNode.start(moved.withDatabase(newcomers)).close())
        .hasMessageContaining("the database belongs to another node");
  }
}
