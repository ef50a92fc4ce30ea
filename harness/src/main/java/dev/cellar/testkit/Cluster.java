package dev.cellar.testkit;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.cellar.auth.ClusterCredentials;
import dev.cellar.node.NodeOptions;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.awaitility.core.ConditionFactory;
import org.jspecify.annotations.Nullable;

/** Nodes under test, each named by its address. Subclasses say how a node is run. */
public abstract class Cluster implements AutoCloseable {
  private final Path home = Folders.temporary("cluster");
  private final Map<String, NodeOptions> members =
      Collections.synchronizedMap(new LinkedHashMap<>());
  private final Map<String, Http> secured = new ConcurrentHashMap<>();
  private final @Nullable DatabaseServer databases;
  private volatile TestWiring wiring = TestWiring.STANDARD;

  /** Each node gets a schema on {@code databases}; where that is null, embedded SQLite. */
  protected Cluster(@Nullable DatabaseServer databases) {
    this.databases = databases;
  }

  /** Begins to run a node. It need not be serving on return. */
  protected abstract void launch(NodeOptions options);

  /** Whether the node was started and has not been stopped, killed or frozen. */
  public abstract boolean isRunning(String address);

  /** Ends every node, as quickly as can be. */
  protected abstract void haltAll();

  /** A wait that is generous enough for a busy machine, and rides out nodes that are starting. */
  public static ConditionFactory eventually() {
    return await()
        .atMost(Duration.ofSeconds(90))
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(100))
        // Otherwise a thread of some earlier test's cluster could fail this one.
        .dontCatchUncaughtExceptions()
        .ignoreException(UncheckedIOException.class);
  }

  /** Changes how nodes are built, for those that start from now on. */
  public void wire(UnaryOperator<TestWiring> change) {
    wiring = change.apply(wiring);
  }

  protected TestWiring wiring() {
    return wiring;
  }

  /** Adds a node. The first one founds the cluster. */
  public String add() {
    return add(options -> options);
  }

  /** Adds a node with other options, such as {@code NodeOptions::asGateway}. */
  public String add(UnaryOperator<NodeOptions> change) {
    String address = define(change);
    start(address);
    if (members.size() == 1) {
      eventually().untilAsserted(() -> http(address).get("/ready").ok());
    }
    return address;
  }

  /** Adds several nodes, together once the cluster is founded. */
  public List<String> add(int count) {
    return add(count, options -> options);
  }

  public List<String> add(int count, UnaryOperator<NodeOptions> change) {
    List<String> added = new ArrayList<>();
    if (members.isEmpty()) {
      added.add(add(change));
    }
    List<String> rest = IntStream.range(added.size(), count).mapToObj(_ -> define(change)).toList();
    start(rest);
    added.addAll(rest);
    return added;
  }

  /** Starts a stopped node on its old address and files, and waits until it serves HTTP. */
  public void start(String address) {
    start(List.of(address));
  }

  public void start(List<String> addresses) {
    addresses.forEach(this::startWithoutWaiting);
    addresses.forEach(this::awaitServing);
  }

  /** Unless its options name seeds, the node is told of all the others that were ever added. */
  public void startWithoutWaiting(String address) {
    NodeOptions options = options(address);
    launch(options.join().isEmpty() ? options.joining(seeds(address)) : options);
  }

  protected void awaitServing(String address) {
    eventually().untilAsserted(() -> http(address).get("/health").ok());
  }

  public NodeOptions options(String address) {
    return requireNonNull(members.get(address), address);
  }

  /** A connection to a node's database, embedded or not. */
  public Connection connect(String address) throws SQLException {
    NodeOptions options = options(address);
    return options.database() != null
        ? DatabaseServer.connect(options.database())
        : DriverManager.getConnection(
            "jdbc:sqlite:" + options.data().resolve("cellar.db") + "?busy_timeout=30000");
  }

  /** Deletes a stopped node's data directory, and with it an embedded database. */
  public void wipe(String address) {
    Folders.delete(options(address).data());
  }

  /** Empties a stopped node's database, and leaves its identity and its Raft logs. */
  public void emptyDatabase(String address) {
    NodeOptions options = options(address);
    if (options.database() != null) {
      requireNonNull(databases).empty(options.database());
      return;
    }
    for (String suffix : List.of("", "-wal", "-shm")) {
      Folders.delete(options.data().resolve("cellar.db" + suffix));
    }
  }

  /** The running nodes, oldest first. */
  public List<String> addresses() {
    return everyAddress().stream().filter(this::isRunning).toList();
  }

  /** The running nodes but this one. */
  public List<String> others(String address) {
    return addresses().stream().filter(other -> !other.equals(address)).toList();
  }

  /** The URL of the oldest running node. */
  public String url() {
    return "http://" + addresses().getFirst();
  }

  /** HTTP to the oldest running node. */
  public Http http() {
    return http(addresses().getFirst());
  }

  /** A node with credentials is called as by a member, which needs no token. */
  public Http http(String address) {
    Path credentials =
        members.containsKey(address) ? options(address).security().credentials() : null;
    return credentials == null
        ? new Http(address)
        : secured.computeIfAbsent(
            address, _ -> new Http(address, new ClusterCredentials(credentials).memberContext()));
  }

  /** Changes cluster settings, given as a JSON object. */
  public void settings(String json) {
    insist(() -> http().patch("/v1/settings", json));
  }

  /** Leaves only the moves that the test asks for. */
  public void closeMoveWindow() {
    LocalTime later = LocalTime.now(ZoneOffset.UTC).plusHours(6).truncatedTo(ChronoUnit.HOURS);
    settings("{\"moveWindow\":\"%s-%s UTC\"}".formatted(later, later.plusHours(1)));
  }

  /** Creates a datastore with settings given as a JSON object. */
  public void create(String datastore, String json) {
    insist(() -> http().put("/v1/datastores/" + datastore, json));
  }

  /** The answer to {@code GET /v1/cluster}. */
  public JsonNode status() {
    return http().get("/v1/cluster").ok().json();
  }

  /** The node's entry in the status, or a missing node. */
  public JsonNode statusOf(String address) {
    return entry(status(), address);
  }

  /**
   * Waits until the cluster is healthy with this many shards, and its status has caught up with
   * which nodes run. If all do, it waits for the catalog's voters too, or the next fault could
   * leave the catalog without a majority. Returns that status.
   */
  public JsonNode awaitHealthy(int shards) {
    JsonNode[] last = new JsonNode[1];
    eventually()
        .untilAsserted(() -> {
          JsonNode status = status();
          last[0] = status;
          assertThat(status.path("healthy").asBoolean()).as("%s", status).isTrue();
          assertThat(status.path("shards")).as("%s", status).hasSize(shards);
          for (String address : everyAddress()) {
            assertThat(entry(status, address).path("state").asText().equals("up"))
                .as("whether %s is up in %s", address, status)
                .isEqualTo(isRunning(address));
          }
          if (addresses().equals(everyAddress())) {
            assertThat(status.path("warnings").findValuesAsText("code"))
                .as("%s", status)
                .doesNotContain("catalog-under-replicated");
          }
        });
    return last[0];
  }

  /** The leader of the first shard, once that is a running node. */
  public String leader() {
    return leader("s1");
  }

  /** The leader of a shard, once that is a running node. */
  public String leader(String shard) {
    return eventually()
        .alias("a running leader of " + shard)
        .until(() -> reportedLeader(shard), leader -> addresses().contains(leader));
  }

  @Override
  public void close() {
    haltAll();
    Folders.delete(home);
  }

  /**
   * Repeats a repeatable request through an election, which a busy machine can cause at any time.
   */
  private static void insist(Callable<Http.Reply> request) {
    eventually().until(request, reply -> reply.status() != 503).ok();
  }

  private String reportedLeader(String shard) {
    for (JsonNode entry : http().get("/v1/cluster").json().path("shards")) {
      if (entry.path("id").asText().equals(shard)) {
        return entry.path("leader").asText();
      }
    }
    return "none";
  }

  /** Gives a new node its options and its address, without starting it. */
  protected String define(UnaryOperator<NodeOptions> change) {
    NodeOptions options =
        change.apply(NodeOptions.of(home.resolve("node" + (members.size() + 1)), Ports.address()));
    if (databases != null && options.database() == null && !options.gateway()) {
      options = options.withDatabase(databases.newDatabaseUrl());
    }
    members.put(options.listen(), options);
    return options.listen();
  }

  private List<String> seeds(String address) {
    return everyAddress().stream().filter(other -> !other.equals(address)).toList();
  }

  private List<String> everyAddress() {
    synchronized (members) {
      return List.copyOf(members.keySet());
    }
  }

  /** Where a node has replaced another at the same address, the one that is up counts. */
  private static JsonNode entry(JsonNode status, String address) {
    JsonNode found = MissingNode.getInstance();
    for (JsonNode node : status.path("nodes")) {
      if (node.path("address").asText().equals(address)
          && !found.path("state").asText().equals("up")) {
        found = node;
      }
    }
    return found;
  }
}
