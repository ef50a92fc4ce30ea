package dev.cellar.migration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.node.CellarNode;
import dev.cellar.node.NodeOptions;
import dev.cellar.rpc.WireCodec;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Ports;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A new node beside a stand-in that answers as release 0.1.0 does to a message of format 2. */
class OldNodeTest {
  private final int port = Ports.pair();
  private final String old = "127.0.0.1:" + port;
  private HttpServer standIn;

  @BeforeEach
  void startStandIn() throws IOException {
    String detail = "found data in format 2, but this Cellar reads up to format 1; upgrade it";
    byte[] refusal = WireCodec.encode(new Problem(ErrorCode.REFUSED, detail)).array();
    refusal[0] = 1;
    standIn = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 0);
    standIn.createContext(
        "/internal/",
        exchange -> {
          try (exchange) {
            exchange.getResponseHeaders().set("Content-Type", "application/x-cellar");
            exchange.sendResponseHeaders(409, refusal.length);
            exchange.getResponseBody().write(refusal);
          }
        });
    standIn.start();
  }

  @AfterEach
  void stopStandIn() {
    standIn.stop(0);
  }

  @Test
  void aNodeWithAnOldPeerChangesNothing() throws IOException {
    Released released = Released.unpack("sqlite");
    Path data = released.data(released.leader());
    // Both addresses have as many characters, so the record stays whole.
    Path catalog = data.resolve("raft/catalog");
    String peer = released.address(released.followers().getFirst());
    Files.writeString(
        catalog,
        Files.readString(catalog, StandardCharsets.ISO_8859_1).replace(peer, old),
        StandardCharsets.ISO_8859_1);
    Map<Path, Bytes> before = files(data);

    assertRefused(NodeOptions.of(data, Ports.address()));

    assertThat(files(data).equals(before)).as("whether the files are as they were").isTrue();
  }

  @Test
  void neitherANodeNorAGatewayJoinsAnOldCluster() {
    Path data = Folders.temporary("new").resolve("data");
    NodeOptions joining = NodeOptions.of(data, Ports.address()).joining(List.of(old));

    assertRefused(joining);
    assertRefused(joining.asGateway());

    assertThat(data).doesNotExist();
  }

  private void assertRefused(NodeOptions options) {
    assertThatThrownBy(() -> CellarNode.start(options).close())
        .hasMessageStartingWith(old + " runs Cellar 0.1.0")
        .hasMessageContaining("stop every old node");
  }

  private static Map<Path, Bytes> files(Path folder) throws IOException {
    Map<Path, Bytes> files = new HashMap<>();
    try (Stream<Path> paths = Files.walk(folder)) {
      for (Path file : paths.filter(Files::isRegularFile).toList()) {
        files.put(file, Bytes.wrap(Files.readAllBytes(file)));
      }
    }
    return files;
  }
}
