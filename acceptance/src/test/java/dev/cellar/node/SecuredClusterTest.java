package dev.cellar.node;

import static dev.cellar.testkit.Http.cell;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import dev.cellar.auth.ClusterCredentials;
import dev.cellar.backup.BackupCall;
import dev.cellar.catalog.CatalogFile;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.client.AccessDeniedException;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Json;
import dev.cellar.http.Route;
import dev.cellar.http.Route.Access;
import dev.cellar.rpc.Peer;
import dev.cellar.rpc.WireCodec;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.CommandResult;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.testkit.Ports;
import dev.cellar.util.Bytes;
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
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/** Three nodes and a gateway with credentials. The checks of routes walk the real route table. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class SecuredClusterTest {
  /** The only routes that take a body with a read token. All else that is no GET must write. */
  private static final Set<String> READS_BY_POST =
      Set.of("batch", "transactions", "query", "find", "aggregate", "changes");

  /**
   * The routes that work on data, and so leave no event. That of backups records restores itself.
   */
  private static final Pattern DATA_ROUTES =
      Pattern.compile(".*/(\\{column}|messages|poll|ack|nack|extend|release|backup)|/");

  private static final Path HOME = Folders.temporary("credentials");
  private static final ClusterCredentials OURS = ClusterCredentials.create(HOME.resolve("ours"));
  private static final ClusterCredentials THEIRS =
      ClusterCredentials.create(HOME.resolve("theirs"));
  private static final LocalCluster CLUSTER = new LocalCluster();

  private static SSLContext anonymous;
  private static Http user;
  private static List<Route> routes;
  private static String reader;
  private static String writer;
  private static String admin;
  private static String limited;

  @BeforeAll
  static void start() throws GeneralSecurityException {
    NodeOptions.Security security = NodeOptions.Security.of(OURS.folder());
    for (int i = 0; i < 3; i++) {
      CLUSTER.add(options -> options.secured(security));
    }
    CLUSTER.add(options -> options.secured(security).asGateway());
    CLUSTER.awaitHealthy(1);
    CLUSTER.create("mine", "{\"partitions\":1}");
    CLUSTER.create("hidden", "{\"partitions\":1}");
    anonymous = Strangers.withNoCertificate(OURS);
    user = new Http(CLUSTER.addresses().getFirst(), anonymous);
    routes = CLUSTER.node(user.address()).runtime().routes.routes();
    reader = token("reader", "read", null);
    writer = token("writer", "write", null);
    admin = token("admin", "admin", null);
    limited = token("limited", "admin", "[\"mine\"]");
  }

  @AfterAll
  static void stop() {
    CLUSTER.close();
  }

  @Test
  void eachRouteRefusesAMissingUnknownOrRevokedToken() {
    String revoked = token("revoked", "admin", null);
    user.get("/v1/cluster", bearer(revoked)).ok();
    user.delete("/v1/tokens/revoked", bearer(admin)).ok();
    assertThat(withAccess(Access.READ, Access.BACKUP, Access.WRITE, Access.ADMIN))
        .hasSizeGreaterThan(30)
        .allSatisfy(route -> {
          call(route, "mine").problem(401, "unauthorized");
          call(route, "mine", bearer("cellar_0000")).problem(401, "unauthorized");
          call(route, "mine", bearer(revoked)).problem(401, "unauthorized");
        });
  }

  @Test
  void eachRouteRefusesATooWeakToken() {
    assertThat(withAccess(Access.BACKUP, Access.WRITE, Access.ADMIN))
        .allSatisfy(route -> call(route, "mine", bearer(reader)).problem(403, "forbidden"));
    assertThat(withAccess(Access.BACKUP, Access.ADMIN))
        .allSatisfy(route -> call(route, "mine", bearer(writer)).problem(403, "forbidden"));
    assertThat(withAccess(Access.NODE))
        .isNotEmpty()
        .allSatisfy(route -> call(route, "mine", bearer(admin)).expect(401));
  }

  @Test
  void eachRouteTakesATokenOfItsOwnRole() {
    assertThat(withAccess(Access.OPEN)).allSatisfy(route -> passes(route));
    assertThat(withAccess(Access.READ)).allSatisfy(route -> passes(route, bearer(reader)));
    assertThat(withAccess(Access.WRITE)).allSatisfy(route -> passes(route, bearer(writer)));
    assertThat(withAccess(Access.ADMIN)).allSatisfy(route -> passes(route, bearer(admin)));
  }

  @Test
  void aBackupTokenBacksUpAndCannotWriteDropOrRestore(@TempDir Path home) throws IOException {
    String token = token("backup", "backup", null);
    String[] options = {
      "--url=" + user.address(),
      "--ca=" + OURS.certificateFile(),
      "--token-file=" + Files.writeString(home.resolve("token"), token)
    };
    String folder = home.resolve("backup").toString();
    Function<Stream<String>, CommandResult> cellar =
        words ->
            CommandResult.cellar(Stream.concat(words, Stream.of(options)).toArray(String[]::new));

    assertThat(cellar.apply(Stream.of("backup", folder)).ok().out()).contains("Backed up");

    assertThat(cellar.apply(Stream.of("restore", folder, "--datastore=mine", "--as=copy")).err())
        .contains("takes a token with the role admin, and yours has backup");
    assertThat(withAccess(Access.WRITE, Access.ADMIN))
        .allSatisfy(route -> call(route, "mine", bearer(token)).problem(403, "forbidden"));
    CLUSTER
        .http()
        .post("/v1/tokens", "{\"name\":\"b\",\"role\":\"backup\",\"datastores\":[\"mine\"]}")
        .problem(400, "bad-request");
  }

  @Test
  void aBackupTokenCannotMoveClocksOnHoldPurgingForGoodOrLoad() {
    String token = token("stepper", "backup", null);
    BackupCall.Inventory begun =
        WireCodec.decode(
            Bytes.wrap(step(token, new BackupCall.BeginSession(true)).ok().body()),
            BackupCall.Inventory.class);
    long session = begun.session();
    long mine =
        begun.datastores().stream()
            .filter(it -> it.name().equals("mine"))
            .findAny()
            .orElseThrow()
            .id();
    step(token, new BackupCall.HoldParts(session, mine, Bytes.EMPTY)).ok();
    assertThat(step(token, new BackupCall.HoldParts(Long.MAX_VALUE, mine, Bytes.EMPTY)).text())
        .contains("let this command go");

    // A shard compares a cut with its own clock, which each cut moves on. So the node that takes
    // the
    // call must refuse it, and does so before it looks for the datastore.
    long later = begun.time() + 3_600_000_000L;
    assertThat(step(token, new BackupCall.ChooseCut(later)).text())
        .contains("set the clocks right");
    BackupCall<?> read = new BackupCall.ReadPart(session, Long.MAX_VALUE, Bytes.EMPTY, 0, later);
    assertThat(step(token, read).text()).contains("set the clocks right");
    step(admin, read).problem(404, "datastore-not-found");

    Stream.<BackupCall<?>>of(
            new BackupCall.LoadPart(session, mine, Bytes.EMPTY, List.of()),
            new BackupCall.LoadRing(session, mine, List.of()),
            new BackupCall.SealPart(
                session, mine, Bytes.EMPTY, 0, new BackupCall.Losses(0, 0, 0), 0, Map.of()),
            new BackupCall.StageDatastore(
                session, "copy", 0, begun.datastores().getFirst().settings(), List.of()),
            new BackupCall.PublishDatastores(session, Map.of()),
            new BackupCall.EndRestore(session))
        .forEach(call -> step(token, call).problem(403, "forbidden"));
    step(token, new BackupCall.EndSession(session)).ok();
  }

  private static Http.Reply step(String token, BackupCall<?> call) {
    return user.send("POST", "/v1/backup", WireCodec.encode(call).array(), bearer(token));
  }

  @Test
  void everyCommandLeavesAnEventWithItsActor() {
    String auditor = token("auditor", "admin", null);
    List<Route> commands =
        routes.stream()
            .filter(it -> !it.readOnly() && it.access() != Access.NODE)
            .filter(it -> !READS_BY_POST.contains(it.template().replaceFirst(".*/", "")))
            .filter(it -> !DATA_ROUTES.matcher(it.template()).matches())
            .toList();
    assertThat(commands).hasSizeGreaterThan(30);
    int expected = 0;
    for (Route route : commands) {
      byte[] body = route.method().equals("DELETE") ? new byte[0] : new byte[] {'?'};
      user.send(
          route.method(), route.template().replaceAll("\\{\\w+}", "absent"), body, bearer(auditor));
      assertThat(user.get("/v1/events?actor=auditor", bearer(reader)).ok().json().get("events"))
          .as(
              "%s %s needs a wording in AuditedRoutes, or a place in DATA_ROUTES",
              route.method(), route.template())
          .hasSize(++expected);
    }
    for (JsonNode event :
        user.get("/v1/events?actor=auditor", bearer(reader)).json().get("events")) {
      // A token whose request cannot be read has no name.
      String target = event.get("target").asText().replaceFirst("/$", "");
      user.get(
              "/v1/events?kind=" + event.get("kind").asText() + "&target=" + target, bearer(reader))
          .ok();
    }
    user.get("/v1/events?key=absent", bearer(reader)).problem(403, "forbidden");
  }

  @Test
  void noRouteIsDeclaredWeakerThanItsMethodAndPathSuggest() {
    assertThat(withAccess(Access.OPEN))
        .allSatisfy(route -> {
          assertThat(route.method()).isEqualTo("GET");
          assertThat(route.template()).doesNotStartWith("/v1").isNotEqualTo("/metrics");
        });
    assertThat(withAccess(Access.READ))
        .filteredOn(route -> !route.method().equals("GET"))
        .extracting(route -> route.template().replaceFirst(".*/", ""))
        .isSubsetOf(READS_BY_POST);
  }

  @Test
  void aLimitedTokenLearnsNothingOfOtherDatastores() {
    assertThat(withAccess(Access.READ, Access.BACKUP, Access.WRITE, Access.ADMIN))
        .allSatisfy(route -> {
          Http.Reply reply = call(route, "hidden", bearer(limited));
          assertThat(reply.text()).doesNotContain("hidden");
          if (!route.filters()) {
            assertThat(reply.problem(403, "forbidden"))
                .isEqualTo(call(route, "absent", bearer(limited)).problem(403, "forbidden"));
          }
        });
    JsonNode page = user.get("/v1/datastores?limit=1", bearer(limited)).ok().json();
    assertThat(page.findValuesAsText("name")).containsExactly("mine");
    assertThat(page.get("next").isNull()).isTrue();
    user.put(cell("mine", "own", "c"), "1", bearer(limited)).ok();
  }

  @Test
  void aQueueAndADatastoreOfOneNameAreGrantedApart() {
    CLUSTER.http().put("/v1/queues/mine", "{}").ok();
    String body = "{\"name\":\"worker\",\"role\":\"write\",\"queues\":[\"mine\"]}";
    String worker = user.post("/v1/tokens", body, bearer(admin)).ok().json().get("token").asText();
    user.post("/v1/queues/mine/messages", "1", bearer(worker)).ok();
    user.post("/v1/queues/mine/messages", "1", bearer(limited)).problem(403, "forbidden");
    user.get("/v1/datastores/mine", bearer(worker)).problem(403, "forbidden");
    assertThat(user.get("/v1/queues", bearer(worker)).ok().json().get("queues")).hasSize(1);
    assertThat(user.get("/v1/queues", bearer(limited)).ok().json().get("queues")).isEmpty();
  }

  @Test
  void aTransactionNeedsATokenForAllThatItTouches() {
    String get = "{'op':'get','datastore':'mine','row':'r','column':'c'}";
    String put = "{'op':'put','datastore':'mine','row':'r','column':'t','body':1}";
    transact(reader, get).ok();
    transact(reader, get, put).problem(403, "forbidden");
    transact(limited, get, put).ok();
    assertThat(transact(limited, put, get.replace("mine", "hidden")).problem(403, "forbidden"))
        .isEqualTo(transact(limited, put, get.replace("mine", "absent")).problem(403, "forbidden"));
    transact(limited, "{'op':'send','queue':'mine','body':1}").problem(403, "forbidden");
  }

  private static Http.Reply transact(String token, String... ops) {
    String body = "{'operations':[" + String.join(",", ops) + "]}";
    return user.post("/v1/transactions", body.replace('\'', '"'), bearer(token));
  }

  @Test
  void aBatchNeedsAWriteTokenOnlyIfItWrites() {
    String path = "/v1/datastores/mine/batch";
    String get = "{\"op\":\"get\",\"row\":\"b\",\"column\":\"c\"}";
    String put = "{\"op\":\"put\",\"row\":\"b\",\"column\":\"c\",\"body\":1}";
    String both = "{\"operations\":[" + get + "," + put + "]}";
    user.post(path, "{\"operations\":[" + get + "]}", bearer(reader)).ok();
    user.post(path, both, bearer(reader)).problem(403, "forbidden");
    user.get(cell("mine", "b", "c"), bearer(reader)).problem(404, "cell-not-found");
    user.post(path, both, bearer(writer)).ok();
    user.get(cell("mine", "b", "c"), bearer(reader)).ok();
  }

  @Test
  void everyNodeKnowsOfAChangeOnceItIsAnswered() {
    List<Http> nodes = CLUSTER.addresses().stream().map(it -> new Http(it, anonymous)).toList();
    nodes.forEach(node -> node.get("/health").ok());
    String token = token("brief", "read", null);
    nodes.forEach(node -> node.get("/v1/datastores/mine/map", bearer(token)).ok());
    assertThat(user.delete("/v1/tokens/brief", bearer(admin)).ok().json().get("unconfirmed"))
        .isEmpty();
    nodes.forEach(node -> node.get("/v1/datastores/mine/map", bearer(token)).expect(401));
  }

  @Test
  void aWaitingPollHandsNothingToATokenThatWasRevokedMeanwhile() {
    CLUSTER.create("watched", "{\"partitions\":1}");
    String group = "/v1/datastores/watched/groups/g";
    CLUSTER.http().put(group, "{\"from\":\"start\",\"visibility\":\"1h\"}").ok();
    String wait = "{\"wait\":\"20s\"}";
    String token = token("poller", "write", null);
    CompletableFuture<Http.Reply> waiting =
        CompletableFuture.supplyAsync(
            () -> user.post(group + "/poll", wait, bearer(token)), Thread::startVirtualThread);
    // This gives the other poll time to arrive. One that is later still is refused as well.
    user.post(group + "/poll", "{\"wait\":\"300ms\"}", bearer(writer)).ok();
    user.delete("/v1/tokens/poller", bearer(admin)).ok();

    CLUSTER.http().put(cell("watched", "secret", "c"), "1").ok();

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
    Path catalog = CLUSTER.options(user.address()).data().resolve("raft/catalog");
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
    assertThat(CLUSTER.status().path("nodes")).hasSize(4);
  }

  @Test
  void onlyAMembersCertificateOpensTheCallsBetweenNodes() throws GeneralSecurityException {
    String path = "/internal/FetchCatalog";
    byte[] message = WireCodec.encode(new ClusterDirectory.FetchCatalog()).array();
    Http forger = new Http(user.address(), Strangers.withCertificateOf(THEIRS, OURS));
    CLUSTER.http().send("POST", path, message).ok();
    user.send("POST", path, message).expect(401);
    assertThatThrownBy(() -> forger.send("POST", path, message))
        .isInstanceOf(UncheckedIOException.class);
    assertThatThrownBy(() -> new Http(user.address()).get("/health"))
        .isInstanceOf(UncheckedIOException.class);
  }

  @Test
  void runningNodesRenewTheirCertificatesAndDropNoRequest() {
    List<String> addresses = CLUSTER.addresses();
    int port = Peer.port(user.address());
    Set<BigInteger> api = new HashSet<>();
    Set<BigInteger> raft = new HashSet<>();
    Cluster.eventually()
        .until(() -> {
          for (String address : addresses) {
            CLUSTER.http(address).put(cell("mine", "renewal", "c"), "1").ok();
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
    List<String> addresses = CLUSTER.addresses();
    Http gateway = new Http(addresses.getLast(), anonymous);
    CLUSTER.settings("{\"deadAfter\":\"3s\"}");
    // The gateway has the setting once a later change is confirmed, and the one after shows a
    // heartbeat under it.
    token("later", "read", null);
    String token = token("last", "read", null);
    gateway.get("/v1/datastores/mine/map", bearer(token)).ok();
    addresses.subList(0, 3).forEach(CLUSTER::stop);
    Cluster.eventually()
        .untilAsserted(() ->
            assertThat(
                    gateway
                        .get("/v1/datastores/mine/map", bearer(token))
                        .problem(503, "unavailable"))
                .contains("revoked"));
    assertThatThrownBy(() ->
            CellarNode.start(CLUSTER.options(user.address()).secured(NodeOptions.Security.NONE)))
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

  private static void passes(Route route, String... headers) {
    assertThat(call(route, "absent", headers).status()).as(route.template()).isNotIn(401, 403);
  }

  /** Sends a body that no route accepts, so that nothing is changed. */
  private static Http.Reply call(Route route, String name, String... headers) {
    byte[] body = route.method().equals("GET") ? new byte[0] : new byte[] {'?'};
    return user.send(route.method(), route.template().replaceAll("\\{\\w+}", name), body, headers);
  }

  private static List<Route> withAccess(Access... kinds) {
    return routes.stream().filter(it -> Stream.of(kinds).anyMatch(it.access()::equals)).toList();
  }

  private static String token(String name, String role, String datastores) {
    String body =
        "{\"name\":\"%s\",\"role\":\"%s\",\"datastores\":%s}".formatted(name, role, datastores);
    return CLUSTER.http().post("/v1/tokens", body).expect(201).json().get("token").asText();
  }

  private static String[] bearer(String token) {
    return new String[] {"Authorization", "Bearer " + token};
  }
}
