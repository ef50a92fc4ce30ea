package dev.cellar.node;

import static dev.cellar.testkit.Cluster.eventually;
import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.auth.ClusterCredentials;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Json;
import dev.cellar.rpc.Peer;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.Ports;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/** Three voters and a standby, with credentials, whose addresses change. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class MovedNodesTest {
  private static final List<String> IDS = List.of("n1", "n2", "n3", "n4");

  private final Path home = Folders.temporary("moved");
  private final ClusterCredentials credentials =
      ClusterCredentials.create(home.resolve("credentials"));
  private final Map<String, CellarNode> nodes = new HashMap<>();
  private final Map<String, Http> clients = new HashMap<>();
  private final List<String> rows = new ArrayList<>();

  @BeforeAll
  void found() {
    start("n1", Ports.address());
    IDS.stream().skip(1).forEach(id -> start(id, Ports.address(), address("n1")));
    awaitWhole();
    eventually()
        .untilAsserted(() -> http("n1").put("/v1/datastores/led", "{\"partitions\":1}").ok());
    eventually()
        .untilAsserted(() ->
            http("n1")
                .put("/v1/datastores/ring", "{\"mode\":\"leaderless\",\"partitions\":4}")
                .ok());
    writeAndReadEverywhere();
  }

  @AfterAll
  void stopAll() {
    nodes.values().parallelStream().forEach(CellarNode::close);
    Folders.delete(home);
  }

  @Test
  void oneNodeMovesWithNoJoinAndItsOldCopyIsRefused() throws IOException {
    String old = stop("n2");
    Path copy = copyOf("n2");
    start("n2", Ports.address());
    awaitWhole();
    writeAndReadEverywhere();

    assertThatThrownBy(() -> CellarNode.start(options(copy, old)).close())
        .hasMessageContaining("n2 has moved to " + address("n2"));

    // An original that ran on has heard of the move, which must not pass for a move of its own.
    String moved = stop("n2");
    Files.copy(home.resolve("n2/raft/catalog"), copy.resolve("raft/catalog"), REPLACE_EXISTING);
    try {
      assertThatThrownBy(() -> CellarNode.start(options(copy, old)).close())
          .hasMessageContaining("n2 has moved to " + moved);
    } finally {
      start("n2", moved);
    }
    awaitWhole();
  }

  @Test
  void everyNodeMovesAtOnceAndTwoSwap() {
    String token =
        http("n1")
            .post("/v1/tokens", "{\"name\":\"app\",\"role\":\"write\"}")
            .ok()
            .json()
            .get("token")
            .asText();
    try (CellarClient client =
        CellarClient.builder(address("n2"))
            .authority(credentials.certificateFile())
            .token(token)
            .build()) {
      client.datastore("led").put("java", "c", Json.from(1));
      moveAll();
      client.datastore("led").put("java", "c", Json.from(2));
      assertThat(client.datastore("led").get("java", "c").orElseThrow().version()).isEqualTo(2);
    }
  }

  private void moveAll() {
    List<String> old = IDS.stream().map(this::address).toList();
    stopAllNodes();
    String seed = Ports.address();
    start("n1", seed);
    start("n2", old.get(2), seed);
    start("n3", old.get(1), seed);
    start("n4", Ports.address(), seed);
    awaitWhole();
    writeAndReadEverywhere();
    assertThat(http("n1").get("/v1/events").ok().json().findValuesAsText("kind"))
        .contains("address")
        .doesNotContain("ring-change");
  }

  @Test
  @Tag("slow")
  void aSilentListenerAtTheFormerAddressMayBeTheFrozenOriginal(@TempDir Path data)
      throws IOException {
    String old = Ports.address();
    CellarNode.start(NodeOptions.of(data, old)).close();
    try (var _ = new ServerSocket(Peer.port(old), 10, InetAddress.getByName(Peer.host(old)))) {
      assertThatThrownBy(() -> CellarNode.start(NodeOptions.of(data, Ports.address())).close())
          .hasMessageContaining("n1 may still be running at " + old);
    }
  }

  @Test
  void aCopyBesideItsRunningOriginalIsRefused() throws IOException {
    String address = stop("n3");
    Path copy = copyOf("n3");
    start("n3", address);

    assertThatThrownBy(() -> CellarNode.start(options(copy, Ports.address())).close())
        .hasMessageContaining("n3 is running at " + address);
    awaitWhole();
  }

  /** Every node knows every address, and all have kept their ids. */
  private void awaitWhole() {
    Map<String, String> expected = new HashMap<>();
    IDS.forEach(id -> expected.put(id, address(id) + " up false"));
    eventually()
        .untilAsserted(() -> {
          JsonNode status = http("n1").get("/v1/cluster").ok().json();
          Map<String, String> found = new HashMap<>();
          for (JsonNode node : status.path("nodes")) {
            found.put(
                node.path("id").asText(),
                node.path("address").asText()
                    + " "
                    + node.path("state").asText()
                    + " "
                    + node.path("copying"));
          }
          assertThat(found).isEqualTo(expected);
          assertThat(status.path("healthy").asBoolean()).as("%s", status).isTrue();
          assertThat(status.at("/catalog/voters").asInt()).isEqualTo(3);
          assertThat(status.at("/shards/0/standbys").asInt()).isEqualTo(1);
          for (String id : IDS) {
            assertThat(nodes.get(id).runtime().directory.catalog().nodes().values())
                .allMatch(it -> it.address().equals(address(it.id())));
          }
        });
  }

  private void writeAndReadEverywhere() {
    String added = "row" + rows.size();
    rows.add(added);
    for (String datastore : List.of("led", "ring")) {
      String cells = "/v1/datastores/" + datastore + "/rows/";
      String all = datastore.equals("ring") ? "?w=3" : "";
      eventually().untilAsserted(() -> http("n2").put(cells + added + "/c" + all, "1").ok());
      for (String id : IDS) {
        for (String row : rows) {
          eventually().untilAsserted(() -> http(id).get(cells + row + "/c").ok());
        }
      }
    }
  }

  private void start(String id, String address, String... join) {
    CellarNode node = CellarNode.start(options(home.resolve(id), address).joining(List.of(join)));
    nodes.put(id, node);
    assertThat(node.id()).isEqualTo(id);
  }

  private String stop(String id) {
    CellarNode node = nodes.remove(id);
    node.close();
    return node.address();
  }

  private void stopAllNodes() {
    nodes.values().parallelStream().forEach(CellarNode::close);
    nodes.clear();
  }

  private NodeOptions options(Path data, String address) {
    return NodeOptions.of(data, address).secured(NodeOptions.Security.of(credentials.folder()));
  }

  private Path copyOf(String id) throws IOException {
    Path original = home.resolve(id);
    Path copy = home.resolve("copy-of-" + id);
    try (Stream<Path> files = Files.walk(original)) {
      for (Path file : files.toList()) {
        Files.copy(file, copy.resolve(original.relativize(file).toString()));
      }
    }
    return copy;
  }

  private String address(String id) {
    return nodes.get(id).address();
  }

  private Http http(String id) {
    return clients.computeIfAbsent(address(id), it -> new Http(it, credentials.memberContext()));
  }
}
