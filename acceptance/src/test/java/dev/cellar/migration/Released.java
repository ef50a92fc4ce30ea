package dev.cellar.migration;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.node.NodeWiring;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Http;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;

/**
 * A fresh copy of one of the fixtures that release 0.1.0 made. Their README says what they hold.
 *
 * @param facts what the release answered, and the tokens and cursors that its users held
 * @param clock runs on from the day of the fixtures, so that they never grow old
 */
public record Released(Path home, JsonNode facts, InstantSource clock) {
  /** Shortly after the fixtures were made. Keys, leases and messages in them have lifetimes. */
  private static final Instant NEXT_START = Instant.parse("2027-01-01T10:00:00Z");

  /** {@code name} is sqlite, mysql or backup. */
  public static Released unpack(String name) {
    Path home = Folders.temporary("released");
    Path archive =
        Folders.project().resolve("acceptance/src/test/resources/format-1/" + name + ".zip");
    try (ZipInputStream zip = new ZipInputStream(Files.newInputStream(archive))) {
      for (ZipEntry entry = zip.getNextEntry(); entry != null; entry = zip.getNextEntry()) {
        Path file = home.resolve(entry.getName());
        Files.createDirectories(file.getParent());
        Files.copy(zip, file);
      }
      InstantSource clock =
          InstantSource.offset(InstantSource.system(), Duration.between(Instant.now(), NEXT_START));
      return new Released(home, Http.parse(Files.readString(home.resolve("facts.json"))), clock);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public NodeWiring wiring() {
    return NodeWiring.STANDARD.withWall(clock);
  }

  /** The node that led the shard. It alone has the entry that was never committed. */
  public String leader() {
    return facts.required("leader").asText();
  }

  public List<String> followers() {
    return facts.required("addresses").properties().stream()
        .map(node -> node.getKey())
        .filter(node -> !node.equals(leader()))
        .toList();
  }

  public String address(String node) {
    return facts.required("addresses").required(node).asText();
  }

  public Path data(String node) {
    return home.resolve(node);
  }

  /** Loads a node's dump into a new schema, and returns its URL. */
  public String load(String node, DatabaseServer server) throws IOException, SQLException {
    String url = server.newDatabaseUrl();
    try (Connection connection = DatabaseServer.connect(url);
        Statement statement = connection.createStatement()) {
      for (String sql : Files.readString(home.resolve(node + ".sql")).split(";\n", -1)) {
        if (!sql.isBlank()) {
          statement.execute(sql);
        }
      }
    }
    return url;
  }
}
