package dev.cellar.migration;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.auth.ClusterCredentials;
import dev.cellar.model.CellKey;
import dev.cellar.model.RequestId;
import dev.cellar.node.CellarNode;
import dev.cellar.node.NodeOptions;
import dev.cellar.raft.SegmentBytes;
import dev.cellar.raft.SegmentFile;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.Ports;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Starts this build on a cluster that release 0.1.0 left after kill -9, and finds everything. */
class ReleasedDataTest {
  private static final String D = "/v1/datastores/";
  private static final String CHANGE = "1700000000000000-0123456789abcdef";

  /** Opaque values, addresses, and figures that depend on the moment. */
  private static final Set<String> VARYING =
      Set.of("next", "bytes", "lagMillis", "progress", "epoch", "shards", "nodes");

  private final Queue<CellarNode> running = new ConcurrentLinkedQueue<>();
  private final Map<String, NodeOptions> options = new HashMap<>();
  private Released released;
  private SSLContext anonymous;
  private Http http;

  @AfterEach
  void stop() {
    together(running, CellarNode::close);
  }

  @Test
  void onSqlite() throws Exception {
    Released fixture = Released.unpack("sqlite");
    for (String node : fixture.followers()) {
      tearLogs(fixture.data(node).resolve("raft").resolve(node));
    }
    open(fixture, null);
    findEverything();
  }

  @Test
  void fromADump() throws Exception {
    open(Released.unpack("mysql"), DatabaseServer.shared(DatabaseServer.preferredEngine()));
    findEverything();
  }

  @Test
  @Tag("slow")
  void fromADumpOnTheOtherServer() throws Exception {
    open(Released.unpack("mysql"), DatabaseServer.shared(DatabaseServer.engines().getFirst()));
    findEverything();
  }

  /** Appends half an entry to each log, as a kill during an append does. */
  private static void tearLogs(Path logs) throws IOException {
    try (var groups = Files.newDirectoryStream(logs, Files::isDirectory)) {
      for (Path group : groups) {
        SegmentFile open = SegmentFile.in(group.resolve("current")).getLast();
        SegmentBytes.Frame last = open.read().frames().getLast();
        byte[] bytes = Files.readAllBytes(open.path());
        System.arraycopy(bytes, last.from(), bytes, last.to(), (last.to() - last.from()) / 2);
        Files.write(open.path(), bytes);
      }
    }
  }

  private void findEverything() {
    // The followers elect a leader first, so the old leader's last entry must be dropped.
    together(released.followers(), this::start);
    eventually().untilAsserted(() -> http.get(D + "trips/rows/tail-2/BASE").ok());
    start(released.leader());
    eventually().untilAsserted(this::theAnswersAreTheReleases);
    everyReplicaHasTheCommittedTailOnly();
    tokensKeepTheirRights();
    cursorsGoOn();
    indexesFindOldAndNewCells();
    keysAreRemembered();
    aHandlerDoesNotActAgain();
    lifetimesAndErasuresHold();
    groupsAndQueuesGoOn();
  }

  private void theAnswersAreTheReleases() {
    for (var answer : fact("answers").properties()) {
      Http.Reply reply = http.get(answer.getKey());
      assertThat(reply.status())
          .as("%s: %s", answer.getKey(), reply)
          .isEqualTo(answer.getValue().required("status").asInt());
      if (reply.status() == 200) {
        assertHolds(answer.getKey(), reply.json(), answer.getValue().required("body"));
      }
    }
    assertThat(http.get(D + "trips/rows/large/BASE").text())
        .isEqualTo('"' + "0123456789".repeat(120_000) + '"');
    assertThat(versions("trips", "t0")).containsExactly(2L, 1L);
    assertThat(versions("trips", "reborn")).containsExactly(4L);
  }

  private void everyReplicaHasTheCommittedTailOnly() {
    for (NodeOptions node : options.values()) {
      eventually()
          .untilAsserted(() ->
              assertThat(column(node, "SELECT row_key FROM " + tableOf(node, "trips")))
                  .contains("tail-1", "tail-2", "tail-large")
                  .doesNotContain("uncommitted"));
    }
    http.get(D + "trips/rows/uncommitted/BASE").expect(404);
  }

  private void tokensKeepTheirRights() {
    eventually().untilAsserted(() -> as("adminToken", "/v1/tokens").ok());
    as("readerToken", D + "trips/rows/t0/BASE").ok();
    as("readerToken", D + "ranged/rows/r00/BASE").expect(403);
    as("revokedToken", D + "trips/rows/t0/BASE").expect(401);
  }

  private void cursorsGoOn() {
    JsonNode feed = fact("feed");
    List<String> seen = new ArrayList<>(feed.required("changes").findValuesAsText("id"));
    seen.addAll(changes("cursor=" + feed.required("cursor").asText()));
    assertThat(seen)
        .hasSizeGreaterThan(25)
        .containsExactlyInAnyOrderElementsOf(changes("from=start"));

    String all = D + "trips/changes?limit=1000&from=start&previous=true";
    Map<String, JsonNode> latest = new HashMap<>();
    for (JsonNode change : http.get(all).ok().json().required("changes")) {
      String cell = change.get("row") + " " + change.get("column");
      JsonNode last = latest.put(cell, change);
      String time = change.get("time").asText();
      boolean live = last != null && last.path("expires").asText(time).compareTo(time) >= 0;
      JsonNode before = live ? last.get("body") : null;
      assertThat(change.get("previous")).as("%s", change).isEqualTo(before);
      assertThat(change.get("op").asText())
          .isEqualTo(change.has("deleted") ? "delete" : before == null ? "insert" : "update");
    }

    String after = fact("scan").required("next").asText();
    assertThat(rows(http.get(D + "ranged/rows?limit=2&after=" + after)))
        .containsExactly("r03", "r04");

    List<String> found = new ArrayList<>(fact("query").findValuesAsText("row"));
    found.addAll(query("by-city", "{\"city\":\"Pune\"}", fact("query").required("next")));
    assertThat(found)
        .containsExactlyInAnyOrder("t0", "t2", "t4", "t6", "t8", "t10", "between", "tail-1");
  }

  private void indexesFindOldAndNewCells() {
    http.put(D + "trips/rows/new/BASE", "{\"fare\":32}").ok();
    assertThat(query("by-fare", "{\"fare\":{\"gte\":11}}", null))
        .containsExactly("t11", "between", "later", "tail-1", "tail-2", "new");
  }

  private void keysAreRemembered() {
    JsonNode repeat =
        http.put(D + "trips/rows/keyed/BASE", "{\"paid\": 1}", "Idempotency-Key", "pay-1")
            .ok()
            .json();
    assertThat(repeat.get("version")).isEqualTo(fact("keyed").get("version"));
    assertThat(versions("trips", "keyed")).containsExactly(1L);

    List<Long> before = versions("carts", "ann");
    http.put(D + "carts/rows/ann/BASE?w=3&ttl=36500d", "{\"soap\": 2}", "Idempotency-Key", "cart-1")
        .ok();
    assertThat(versions("carts", "ann")).hasSize(2).isEqualTo(before);
  }

  private void aHandlerDoesNotActAgain() {
    String body =
        """
        {"once":{"datastore":"orders","group":"billing","change":"%s"},"operations":[
        {"op":"put","datastore":"trips","row":"keyed","column":"BASE","body":"again"}]}
        """
            .formatted(CHANGE);
    assertThat(http.post("/v1/transactions", body).ok().json().at("/earlier/memo").asText())
        .isEqualTo("1 precondition-failed");
    assertThat(versions("trips", "keyed")).containsExactly(1L);
  }

  private void lifetimesAndErasuresHold() {
    Instant own = expiry("own");
    Instant inherited = expiry("inherited");
    http.patch(D + "sessions/rows/own/BASE", "{\"b\":2}").ok();
    http.patch(D + "sessions/rows/inherited/BASE", "{\"b\":2}").ok();
    assertThat(expiry("own")).isEqualTo(own);
    assertThat(expiry("inherited")).isAfter(inherited);

    http.patch("/v1/settings", "{\"purgeRate\":null}").ok();
    long version = http.put(D + "trips/rows/hidden/BASE", "5").ok().json().get("version").asLong();
    assertThat(versions("trips", "hidden")).containsExactly(version);
    assertThat(version).isGreaterThan(3);

    for (String erased : List.of("ann", "bob", "cy")) {
      http.get(D + "people/rows/" + erased + "/BASE?version=1").expect(404);
    }
    assertThat(http.put(D + "people/rows/dee/BASE", "1").ok().json().get("version").asLong())
        .isEqualTo(4);
  }

  private void groupsAndQueuesGoOn() {
    String billing = D + "orders/groups/billing";
    http.post(billing + "/ack", "{\"receipt\":" + fact("lease").required("receipt") + "}").ok();
    http.post(billing + "/dead/replay", "").ok();
    assertThat(take(billing, 2)).containsExactly("{\"step\":1}", "{\"step\":2}");
    eventually()
        .untilAsserted(() -> assertThat(http.get(billing).json().get("lag").asInt()).isZero());

    assertThat(take("/v1/queues/mail", 1)).containsExactly("{\"to\":\"waiting\"}");
    http.post("/v1/queues/mail/dead/replay", "").ok();
    assertThat(take("/v1/queues/mail", 1)).containsExactly("{\"to\":\"bounced\"}");
  }

  /** Later builds may add members to an answer, but must keep all that the release gave. */
  private static void assertHolds(String path, JsonNode actual, JsonNode expected) {
    if (expected.isObject()) {
      for (var member : expected.properties()) {
        if (!VARYING.contains(member.getKey())) {
          assertHolds(
              path + " " + member.getKey(), actual.path(member.getKey()), member.getValue());
        }
      }
    } else if (expected.isArray()) {
      assertThat(actual.size()).as("the length of %s", path).isEqualTo(expected.size());
      for (int i = 0; i < expected.size(); i++) {
        assertHolds(path + " " + i, actual.get(i), expected.get(i));
      }
    } else {
      assertThat((Object) actual).as(path).isEqualTo(expected);
    }
  }

  private void open(Released fixture, DatabaseServer server) throws Exception {
    released = fixture;
    Path folder = fixture.home().resolve("credentials");
    ClusterCredentials credentials = ClusterCredentials.create(folder);
    Map<String, String> addresses = new HashMap<>();
    Stream.concat(Stream.of(fixture.leader()), fixture.followers().stream())
        .forEach(node -> addresses.put(node, Ports.address()));
    for (String node : addresses.keySet()) {
      NodeOptions plain =
          NodeOptions.of(fixture.data(node), addresses.get(node))
              .joining(List.copyOf(addresses.values()))
              .secured(NodeOptions.Security.of(folder));
      options.put(node, server == null ? plain : plain.withDatabase(fixture.load(node, server)));
      addHandlersRecord(options.get(node));
    }
    http = new Http(addresses.get(fixture.followers().getFirst()), credentials.memberContext());
    anonymous = SSLContext.getInstance("TLS");
    anonymous.init(null, credentials.issue(List.of()).trust().getTrustManagers(), null);
  }

  /** Copies the record of a keyed write, as if a handler had made it after one refusal. */
  private static void addHandlersRecord(NodeOptions node) throws SQLException {
    long trips = Long.parseLong(tableOf(node, "trips").split("_", 3)[1]);
    CellKey cell = new CellKey(Bytes.EMPTY, Bytes.utf8("keyed"), Bytes.utf8("BASE"));
    try (Connection connection = connect(node);
        var copy =
            connection.prepareStatement(
                "INSERT INTO cellar_requests (lifetime, part, position, digest, token, version, fingerprint)"
                    + " SELECT lifetime, part, position + 1, ?, token, version, 1 FROM cellar_requests WHERE digest = ?")) {
      copy.setBytes(
          1,
          new RequestId(CHANGE + "/billing/1", RequestId.Lifetime.DAY).digest(trips, cell).array());
      copy.setBytes(2, new RequestId("pay-1", RequestId.Lifetime.DAY).digest(trips, cell).array());
      assertThat(copy.executeUpdate()).isOne();
    }
  }

  private void start(String node) {
    running.add(CellarNode.start(options.get(node), released.wiring()));
  }

  private JsonNode fact(String name) {
    return released.facts().required(name);
  }

  private Http.Reply as(String token, String path) {
    return new Http(http.address(), anonymous)
        .get(path, "Authorization", "Bearer " + fact(token).asText());
  }

  private List<Long> versions(String datastore, String row) {
    return http.list(Http.cell(datastore, row, "BASE") + "/history", "cells").stream()
        .map(cell -> cell.required("version").asLong())
        .toList();
  }

  private Instant expiry(String row) {
    JsonNode latest =
        http.list(Http.cell("sessions", row, "BASE") + "/history", "cells").getFirst();
    return Instant.parse(latest.required("expires").asText());
  }

  private List<String> changes(String start) {
    JsonNode page = http.get(D + "trips/changes?limit=1000&" + start).ok().json();
    List<String> ids = new ArrayList<>(page.required("changes").findValuesAsText("id"));
    if (!page.required("caughtUp").asBoolean()) {
      ids.addAll(changes("cursor=" + page.required("cursor").asText()));
    }
    return ids;
  }

  private List<String> query(String index, String where, JsonNode after) {
    String body = "{\"where\":" + where + (after == null ? "" : ",\"after\":" + after) + "}";
    return rows(http.post(D + "trips/indexes/" + index + "/query", body));
  }

  private static List<String> rows(Http.Reply page) {
    return page.ok().json().required("cells").findValuesAsText("row");
  }

  /** The bodies of a group's next changes, which it acknowledges. */
  private List<String> take(String group, int count) {
    List<String> bodies = new ArrayList<>();
    eventually()
        .until(() -> {
          JsonNode batch = http.post(group + "/poll", "{\"wait\":\"1s\"}").ok().json();
          batch.required("changes").forEach(change -> bodies.add(change.get("body").toString()));
          if (batch.hasNonNull("receipt")) {
            http.post(group + "/ack", "{\"receipt\":" + batch.get("receipt") + "}").ok();
          }
          return bodies.size() >= count;
        });
    return bodies;
  }

  private static String tableOf(NodeOptions node, String datastore) throws SQLException {
    return table(node, "cells_%_" + datastore);
  }

  private static String table(NodeOptions node, String pattern) throws SQLException {
    try (Connection connection = connect(node);
        var tables =
            connection
                .getMetaData()
                .getTables(connection.getCatalog(), null, pattern, new String[] {"TABLE"})) {
      assertThat(tables.next()).as(pattern).isTrue();
      return tables.getString("TABLE_NAME");
    }
  }

  private static List<String> column(NodeOptions node, String query) throws SQLException {
    List<String> values = new ArrayList<>();
    try (Connection connection = connect(node);
        Statement statement = connection.createStatement();
        var rows = statement.executeQuery(query)) {
      while (rows.next()) {
        values.add(rows.getString(1));
      }
    }
    return values;
  }

  private static Connection connect(NodeOptions node) throws SQLException {
    return node.database() != null
        ? DatabaseServer.connect(node.database())
        : DriverManager.getConnection(
            "jdbc:sqlite:" + node.data().resolve("cellar.db") + "?busy_timeout=30000");
  }

  private static <T> void together(Iterable<T> items, Consumer<T> action) {
    List<CompletableFuture<Void>> all = new ArrayList<>();
    items.forEach(item ->
        all.add(CompletableFuture.runAsync(() -> action.accept(item), Thread::startVirtualThread)));
    CompletableFuture.allOf(all.toArray(CompletableFuture[]::new)).join();
  }
}
