package dev.cellar.node;

import static dev.cellar.testkit.Http.cell;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import dev.cellar.auth.ClusterCredentials;
import dev.cellar.catalog.CatalogFile;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.client.AccessDeniedException;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Json;
import dev.cellar.rpc.Peer;
import dev.cellar.rpc.WireCodec;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.Ports;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigInteger;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/** The life of a token, and the certificates of clients and nodes. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class SecuredClusterTest extends SecuredTestBase {
  @Test
  void everyNodeKnowsOfAChangeOnceItIsAnswered() {
    List<Http> nodes = cluster.addresses().stream().map(it -> new Http(it, anonymous)).toList();
    nodes.forEach(node -> node.get("/health").ok());
    String token = token("brief", "read", null);
    nodes.forEach(node -> node.get("/v1/datastores/mine/map", bearer(token)).ok());
    assertThat(user.delete("/v1/tokens/brief", bearer(admin)).ok().json().get("unconfirmed"))
        .isEmpty();
    nodes.forEach(node -> node.get("/v1/datastores/mine/map", bearer(token)).expect(401));
  }

  @Test
  void aWaitingPollHandsNothingToATokenThatWasRevokedMeanwhile() {
    cluster.create("watched", "{\"partitions\":1}");
    String group = "/v1/datastores/watched/groups/g";
    cluster.http().put(group, "{\"from\":\"start\",\"visibility\":\"1h\"}").ok();
    String wait = "{\"wait\":\"20s\"}";
    String token = token("poller", "write", null);
    CompletableFuture<Http.Reply> waiting =
        CompletableFuture.supplyAsync(
            () -> user.post(group + "/poll", wait, bearer(token)), Thread::startVirtualThread);
    // This gives the other poll time to arrive. One that is later still is refused as well.
    user.post(group + "/poll", "{\"wait\":\"300ms\"}", bearer(writer)).ok();
    user.delete("/v1/tokens/poller", bearer(admin)).ok();

    cluster.http().put(cell("watched", "secret", "c"), "1").ok();

    waiting.join().problem(401, "unauthorized");
    assertThat(user.post(group + "/poll", wait, bearer(writer)).ok().text()).contains("secret");
  }

  @Test
  void aTokenStopsWorkingWhenItExpires() {
    try (CellarClient client =
        CellarClient.builder(user.address()).sslContext(anonymous).token(admin).build()) {
      String lasting = client.admin().createToken("lasting", "read", null, null, "90d").token();
      String fleeting = client.admin().createToken("fleeting", "read", null, null, "1ms").token();
      user.get("/v1/cluster", bearer(lasting)).ok();
      Cluster.eventually()
          .untilAsserted(() ->
              assertThat(user.get("/v1/cluster", bearer(fleeting)).problem(401, "unauthorized"))
                  .startsWith("the token 'fleeting' expired at 2"));
      user.get("/metrics", bearer(fleeting)).problem(401, "unauthorized");
      assertThat(client.admin().tokens().stream().filter(it -> it.expires() != null))
          .map(it ->
              it.name()
                  + " "
                  + it.expired()
                  + " "
                  + Duration.between(Instant.parse(it.created()), Instant.parse(it.expires())))
          .containsExactly("fleeting true PT0.001S", "lasting false PT2160H");
      for (String bad : List.of("0s", "soon", "3651d", "2001-01-01T00:00:00Z")) {
        assertThatThrownBy(() -> client.admin().createToken("bad", "read", null, null, bad))
            .hasMessageContaining("expires");
      }
      assertThatThrownBy(() -> client.admin().createToken("bad", "read", null, null, "2028-01-01"))
          .hasMessageContaining("a duration such as 90d, or an RFC 3339 time such as");
    }
  }

  @Test
  void aTokenIsNeitherStoredNorShownAgain() throws IOException {
    for (String path : List.of("/v1/tokens", "/v1/events", "/v1/cluster")) {
      assertThat(user.get(path, bearer(admin)).ok().text()).doesNotContain(reader);
    }
    Path catalog = cluster.options(user.address()).data().resolve("raft/catalog");
    byte[] stored = WireCodec.encode(CatalogFile.read(catalog).orElseThrow()).array();
    assertThat(new String(stored, ISO_8859_1)).contains("reader").doesNotContain(reader);
  }

  @Test
  void aTokenThatWouldBeAmbiguousIsRefused() {
    String path = "/v1/tokens";
    user.post(path, "{\"name\":\"admin\",\"role\":\"read\"}", bearer(admin)).expect(409);
    user.post(path, "{\"name\":\"x\",\"role\":\"none\"}", bearer(admin)).expect(400);
    user.post(path, "{\"name\":\"x\",\"role\":\"read\",\"datastores\":[]}", bearer(admin))
        .expect(400);
  }

  @Test
  void theJavaClientTakesATokenAndTheAuthority() {
    CellarClient.Builder builder =
        CellarClient.builder(user.address()).authority(OURS.certificateFile());
    try (CellarClient writing = builder.token(writer + "\r\n").build();
        CellarClient reading = builder.token(reader).build();
        CellarClient misled = builder.authority(THEIRS.certificateFile()).build()) {
      Json large = Json.from("x".repeat(3 << 20));
      writing.datastore("mine").put("java", "c", large);
      assertThat(reading.datastore("mine").get("java", "c").orElseThrow().body()).isEqualTo(large);
      assertThatThrownBy(() -> reading.datastore("mine").delete("java", "c"))
          .isInstanceOf(AccessDeniedException.class);
      assertThatThrownBy(misled::status).hasMessageContaining("ca.pem");
    }
    assertThatThrownBy(CellarClient.builder("http://cellar.invalid:7070").token(reader)::build)
        .hasMessageContaining("unencrypted");
  }

  @Test
  void theJavaClientRefusesACertificateForAnotherHost()
      throws GeneralSecurityException, IOException {
    SSLContext context = OURS.issue(List.of("127.0.0.1")).context();
    HttpsServer impostor = HttpsServer.create(new InetSocketAddress("127.0.0.2", 0), 0);
    impostor.setHttpsConfigurator(new HttpsConfigurator(context));
    impostor.start();
    try (CellarClient client =
        CellarClient.builder("127.0.0.2:" + impostor.getAddress().getPort())
            .authority(OURS.certificateFile())
            .build()) {
      assertThatThrownBy(client::status).hasMessageContaining("No subject alternative names");
    } finally {
      impostor.stop(0);
    }
  }

  @Test
  void aNodeWithOtherCredentialsCannotJoin() throws IOException {
    NodeOptions options =
        NodeOptions.of(HOME.resolve("stranger"), Ports.address())
            .joining(List.of(user.address()))
            .secured(NodeOptions.Security.of(THEIRS.folder()));
    assertThatThrownBy(() -> CellarNode.start(options)).hasMessageContaining("other credentials");

    // The same, from a node that has learnt to trust the cluster.
    ClusterCredentials trusting = ClusterCredentials.create(HOME.resolve("trusting"));
    Files.writeString(
        trusting.certificateFile(),
        Files.readString(OURS.certificateFile()) + Files.readString(trusting.certificateFile()));
    assertThatThrownBy(
            () -> CellarNode.start(options.secured(NodeOptions.Security.of(trusting.folder()))))
        .hasMessageContaining("other credentials");
    assertThat(cluster.status().path("nodes")).hasSize(4);
  }

  @Test
  void onlyAMembersCertificateOpensTheCallsBetweenNodes() throws GeneralSecurityException {
    String path = "/internal/FetchCatalog";
    byte[] message = WireCodec.encode(new ClusterDirectory.FetchCatalog()).array();
    Http forger = new Http(user.address(), Strangers.withCertificateOf(THEIRS, OURS));
    cluster.http().send("POST", path, message).ok();
    user.send("POST", path, message).expect(401);
    assertThatThrownBy(() -> forger.send("POST", path, message))
        .isInstanceOf(UncheckedIOException.class);
    assertThatThrownBy(() -> new Http(user.address()).get("/health"))
        .isInstanceOf(UncheckedIOException.class);
  }

  @Test
  void runningNodesRenewTheirCertificatesAndDropNoRequest() {
    List<String> addresses = cluster.addresses();
    int port = Peer.port(user.address());
    Set<BigInteger> api = new HashSet<>();
    Set<BigInteger> raft = new HashSet<>();
    Cluster.eventually()
        .until(() -> {
          for (String address : addresses) {
            cluster.http(address).put(cell("mine", "renewal", "c"), "1").ok();
          }
          api.add(serialAt(port));
          raft.add(serialAt(port + 1));
          return api.size() > 1 && raft.size() > 1;
        });
  }

  /** A new context has no session to resume. */
  private static BigInteger serialAt(int port) throws IOException {
    try (var socket =
        (SSLSocket) OURS.memberContext().getSocketFactory().createSocket("127.0.0.1", port)) {
      return ((X509Certificate) socket.getSession().getPeerCertificates()[0]).getSerialNumber();
    }
  }

  @Test
  void onlyAMembersCertificateOpensTheRaftPort() throws GeneralSecurityException, IOException {
    assertThat(raftAnswers(OURS.memberContext())).isTrue();
    assertThat(raftAnswers(anonymous)).isFalse();
    assertThat(raftAnswers(Strangers.withCertificateOf(THEIRS, OURS))).isFalse();
  }

  @Test
  @Order(Integer.MAX_VALUE) // It stops the nodes.
  void aNodeThatIsCutOffStopsHonouringTokens() {
    List<String> addresses = cluster.addresses();
    Http gateway = new Http(addresses.getLast(), anonymous);
    cluster.settings("{\"deadAfter\":\"3s\"}");
    // The gateway has the setting once a later change is confirmed, and the one after shows a
    // heartbeat under it.
    token("later", "read", null);
    String token = token("last", "read", null);
    gateway.get("/v1/datastores/mine/map", bearer(token)).ok();
    addresses.subList(0, 3).forEach(cluster::stop);
    Cluster.eventually()
        .untilAsserted(() ->
            assertThat(
                    gateway
                        .get("/v1/datastores/mine/map", bearer(token))
                        .problem(503, "unavailable"))
                .contains("revoked"));
    assertThatThrownBy(() ->
            CellarNode.start(cluster.options(user.address()).secured(NodeOptions.Security.NONE)))
        .hasMessageContaining("--credentials");
  }

  /** The Raft port speaks first, once it has accepted the handshake. */
  private static boolean raftAnswers(SSLContext tls) throws IOException {
    int port = Peer.port(user.address()) + 1;
    try (var socket = (SSLSocket) tls.getSocketFactory().createSocket("127.0.0.1", port)) {

      try {
        return socket.getInputStream().read() >= 0;
      } catch (IOException refused) {
        return false;
      }
    }
  }
}
