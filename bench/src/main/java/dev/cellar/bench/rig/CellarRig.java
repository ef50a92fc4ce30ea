package dev.cellar.bench.rig;

import static dev.cellar.testkit.Cluster.eventually;
import static java.util.Objects.requireNonNull;

import dev.cellar.client.CellarClient;
import dev.cellar.client.ClusterStatus;
import dev.cellar.client.Datastore;
import dev.cellar.client.Operation;
import dev.cellar.client.Result;
import dev.cellar.node.NodeOptions;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.ProcessCluster;
import java.time.Duration;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Cellar as the production guide sets it up: node processes, each with a database of its own. */
public final class CellarRig implements AutoCloseable {
  private static final int BATCH = 1000;

  private final Layout layout;
  private final List<DatabaseServer> databases;
  private final ProcessCluster cluster = new ProcessCluster(null, Servers.nodeFlags());
  private final CellarClient client;

  /**
   * Creates the datastores, and then restarts the nodes. Real datastores are older than the
   * processes that serve them, so a node must not gain from having seen all their writes.
   */
  public CellarRig(Layout layout, List<String> datastores) {
    this.layout = layout;
    int nodes = layout.copies * layout.shards;
    databases = Calls.inParallel(layout.sqlite ? 0 : nodes, _ -> Servers.forNode());
    Iterator<DatabaseServer> free = databases.iterator();
    UnaryOperator<NodeOptions> onDatabase =
        options -> layout.sqlite ? options : options.withDatabase(free.next().newDatabaseUrl());
    cluster.add(onDatabase);
    cluster.settings("{\"reserve\":0,\"replication\":" + layout.copies + "}");
    cluster.add(nodes - 1, onDatabase);
    awaitHealthy();
    client = connect();
    datastores.forEach(name -> cluster.create(name, "{}"));
    if (!datastores.isEmpty() && !layout.noRestart) {
      awaitServing(datastores);
      awaitWritten(); // Or the new processes would see the datastores made, as they replay the log.
      cluster.kill(cluster.addresses());
      cluster.revive();
      awaitHealthy();
    }
    awaitServing(datastores);
  }

  /** Stores that many operations in batches, one after another. */
  public static void write(Datastore datastore, int count, IntFunction<Operation> operation) {
    for (int from = 0; from < count; from += BATCH) {
      datastore
          .batch(IntStream.range(from, Math.min(count, from + BATCH)).mapToObj(operation).toList())
          .forEach(Result::written);
    }
  }

  public ProcessCluster cluster() {
    return cluster;
  }

  /** A client that is closed with the rig. */
  public CellarClient client() {
    return client;
  }

  /** A new client, for the caller to close. */
  public CellarClient connect() {
    return CellarClient.connect(
        cluster.addresses().stream().map(address -> "http://" + address).toArray(String[]::new));
  }

  public void awaitHealthy() {
    cluster.awaitHealthy(layout.shards);
  }

  /** Waits until every node's database has all that was acknowledged so far. */
  public void awaitWritten() {
    List<Progress> nodes = cluster.addresses().stream().map(this::progress).toList();
    Map<String, Double> goals =
        nodes.stream().collect(Collectors.toMap(Progress::shard, Progress::applied, Math::max));
    for (Progress node : nodes) {
      double goal = requireNonNull(goals.get(node.shard));
      if (!node.hasWritten(goal)) {
        eventually()
            .atMost(Duration.ofMinutes(10))
            .pollInterval(Duration.ofMillis(250))
            .until(() -> progress(node.address).hasWritten(goal));
      }
    }
  }

  /** The nodes' processes, by names such as {@code s1-leader} and {@code s1-follower1}. */
  Map<String, Long> pidsByRole() {
    ClusterStatus status = client.status();
    Map<String, Long> pids = new LinkedHashMap<>();
    for (ClusterStatus.Shard shard : status.shards()) {
      int followers = 0;
      for (ClusterStatus.Node node : status.nodes()) {
        if (shard.id().equals(node.shard())) {
          String role = node.address().equals(shard.leader()) ? "leader" : "follower" + ++followers;
          pids.put(shard.id() + "-" + role, cluster.process(node.address()).pid());
        }
      }
    }
    return pids;
  }

  /** Prints what the nodes warned of, since an election or a stall explains an odd figure. */
  @Override
  public void close() {
    client.close();
    for (String address : cluster.addresses()) {
      List<String> warnings =
          cluster
              .process(address)
              .log()
              .lines()
              .filter(line -> line.contains(" WARN ") || line.contains(" ERROR "))
              .toList();
      if (!warnings.isEmpty()) {
        System.err.printf(
            "%s logged %d warnings. The last: %.300s%n",
            address, warnings.size(), warnings.getLast());
      }
    }
    cluster.close();
    databases.forEach(DatabaseServer::close);
  }

  /** The status can be healthy before new leaders serve. */
  private void awaitServing(List<String> datastores) {
    datastores.forEach(name -> client.datastore(name).scan().page(null));
  }

  private Progress progress(String address) {
    String metrics = cluster.http(address).get("/metrics").ok().text();
    Matcher applied = find(metrics, "cellar_replica_applied_index");
    return new Progress(
        address,
        applied.group("labels"),
        value(applied),
        value(find(metrics, "cellar_replica_durable_index")),
        value(find(metrics, "cellar_database_unwritten_bytes")));
  }

  private static Matcher find(String metrics, String name) {
    Matcher line =
        Pattern.compile("(?m)^" + name + "(?<labels>\\S*) (?<value>\\S+)$").matcher(metrics);
    if (!line.find()) {
      throw new IllegalStateException("a node's metrics lack " + name);
    }
    return line;
  }

  private static double value(Matcher line) {
    return Double.parseDouble(line.group("value"));
  }

  private record Progress(
      String address, String shard, double applied, double durable, double unwrittenBytes) {
    boolean hasWritten(double index) {
      return durable >= index || (applied >= index && unwrittenBytes == 0);
    }
  }
}
