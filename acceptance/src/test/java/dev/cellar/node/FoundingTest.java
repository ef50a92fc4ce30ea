package dev.cellar.node;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.auth.ClusterCredentials;
import dev.cellar.error.ProblemException;
import dev.cellar.node.NodeOptions.Security;
import dev.cellar.rpc.Peer;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.Ports;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.Test;

/**
 * The rules beyond loopback. Nothing here binds or calls another address: a node counts as exposed
 * by what it advertises, and the refusals come before any socket is opened.
 */
class FoundingTest {
  private final Path home = Folders.temporary("founding");
  private final ClusterCredentials credentials =
      ClusterCredentials.create(home.resolve("credentials"));
  private final NodeOptions plain = NodeOptions.of(home.resolve("data"), Ports.address());
  private final NodeOptions exposed = plain.secured(advertising("node.invalid"));

  @Test
  void beyondLoopbackTakesCredentials() {
    NodeOptions wildcard = NodeOptions.of(plain.data(), "0.0.0.0:7070");
    for (NodeOptions options :
        List.of(
            wildcard,
            plain.secured(new Security(null, "node.invalid", List.of(), null)),
            plain.joining(List.of("192.0.2.1:7070")))) {
      assertThatThrownBy(() -> NodeSetup.of(options)).hasMessageContaining("cellar credentials");
    }
    assertThatThrownBy(() -> NodeSetup.of(wildcard.secured(advertising(null))))
        .hasMessageContaining("--advertise");
    assertThatThrownBy(() -> NodeSetup.of(wildcard.secured(advertising("0.0.0.0"))))
        .hasMessageContaining("wildcard");
  }

  @Test
  void beyondLoopbackNothingIsFoundedOrStoredByDefault() {
    assertThat(refusal(exposed)).contains("--database");
    assertThat(refusal(exposed.withDatabase("sqlite"))).contains("cellar init", "--join");
    assertThat(plain.data().resolve("raft")).doesNotExist();
  }

  @Test
  void aClusterIsFoundedOnceAndIsNotReadyUntilItFirstReachesItsReplication() {
    NodeOptions first = named("first", List.of());
    String address = "localhost:" + Peer.port(first.listen());
    String cluster = CellarNode.init(first);
    assertThatThrownBy(() -> CellarNode.init(first)).hasMessageContaining(cluster);
    Http http = new Http(address, credentials.memberContext());
    try (CellarNode founder = CellarNode.start(first)) {
      assertThat(founder.address()).isEqualTo(address);
      NodeOptions second = named("second", List.of(address));
      assertThatThrownBy(() -> CellarNode.init(second)).hasMessageContaining("in a cluster");
      try (var _ = CellarNode.start(second)) {
        http.put("/v1/datastores/d", "{\"partitions\":1}").ok();
        http.put(Http.cell("d", "r", "c"), "1").ok();
        assertThat(http.get("/ready").problem(503, "unavailable")).contains("replication");
        try (var _ = CellarNode.start(named("third", List.of(address)))) {
          Cluster.eventually().untilAsserted(() -> http.get("/ready").ok());
        }
        Cluster.eventually().untilAsserted(() -> http.get("/ready").ok());
      }
    }
  }

  @Test
  void theDatabasesPasswordCanBeGivenApartAndIsNeverRepeated() {
    String url = DatabaseServer.shared(DatabaseServer.preferredEngine()).newDatabaseUrl();
    String[] parts = url.split("&password=", 2);
    NodeOptions bare = plain.withDatabase(parts[0]);
    assertThat(refusal(bare.secured(new Security(null, null, List.of(), "mistyped"))))
        .contains("Access denied")
        .doesNotContain("mistyped");
    assertThat(refusal(plain.withDatabase("jdbc:mysql://me:mistyped@127.0.0.1/db")))
        .doesNotContain("mistyped");
    assertThat(CellarNode.init(bare.secured(new Security(null, null, List.of(), parts[1]))))
        .startsWith("c-");
  }

  @Test
  void theKeyIsPrivateAndIsNeverReplaced() throws IOException {
    assertThat(Files.getPosixFilePermissions(credentials.keyFile()))
        .isEqualTo(PosixFilePermissions.fromString("rw-------"));
    assertThatThrownBy(() -> ClusterCredentials.create(credentials.folder()))
        .hasMessageContaining("already");
    Files.setPosixFilePermissions(
        credentials.keyFile(), PosixFilePermissions.fromString("rw-r--r--"));
    assertThat(refusal(plain.secured(advertising(null)))).contains("chmod 600");
  }

  @Test
  void damagedCredentialsAreNamed() throws IOException {
    NodeOptions options = plain.secured(advertising(null));
    String key = Files.readString(credentials.keyFile());
    Files.writeString(credentials.keyFile(), key.replace("\n", "\r\n"));
    assertThat(NodeSetup.of(options).tls()).isNotNull();
    Files.copy(
        ClusterCredentials.create(home.resolve("other")).certificateFile(),
        credentials.certificateFile(),
        StandardCopyOption.REPLACE_EXISTING);
    assertThat(refusal(options)).contains("ca.key does not belong to");
    Files.writeString(credentials.keyFile(), key.substring(0, 60));
    assertThat(refusal(options)).contains("ca.key is not a key");
    Files.delete(credentials.keyFile());
    assertThat(refusal(options)).contains("ca.key does not exist");
  }

  @Test
  void aFileIsNoDataDirectory() throws IOException {
    Path file = Files.createFile(home.resolve("file"));
    assertThat(refusal(NodeOptions.of(file, Ports.address())))
        .contains(file + " as the data directory")
        .doesNotContain("Exception");
  }

  private NodeOptions named(String name, List<String> join) {
    return NodeOptions.of(home.resolve(name), Ports.address())
        .joining(join)
        .secured(advertising("localhost"));
  }

  private Security advertising(String host) {
    return new Security(credentials.folder(), host, List.of(), null);
  }

  private static String refusal(NodeOptions options) {
    try (CellarNode node = CellarNode.start(options)) {
      throw new AssertionError(node.id() + " started");
    } catch (ProblemException e) {
      return e.getMessage();
    }
  }
}
