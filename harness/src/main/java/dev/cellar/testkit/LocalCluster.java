package dev.cellar.testkit;

import static java.util.Objects.requireNonNull;

import dev.cellar.node.CellarNode;
import dev.cellar.node.NodeOptions;
import dev.cellar.testkit.DatabaseServer.Engine;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.jspecify.annotations.Nullable;

/** Real nodes inside the test's JVM: cheap to start, but they can only be stopped gently. */
public final class LocalCluster extends Cluster {
  private final Map<String, CellarNode> running = new ConcurrentHashMap<>();

  /** No nodes yet; those added use embedded SQLite. */
  public LocalCluster() {
    super(null);
  }

  /** No nodes yet; those added use the engine's shared server, or SQLite where it is null. */
  public LocalCluster(@Nullable Engine engine) {
    super(engine == null ? null : DatabaseServer.shared(engine));
  }

  /** This many nodes on SQLite, at default settings. They may not have formed shards yet. */
  public static LocalCluster of(int nodes) {
    return of(nodes, null);
  }

  public static LocalCluster of(int nodes, @Nullable Engine engine) {
    LocalCluster cluster = new LocalCluster(engine);
    cluster.add(nodes);
    return cluster;
  }

  public static LocalCluster unreplicated(int shards) {
    return unreplicated(shards, null);
  }

  /**
   * The cheapest cluster with several shards: one node each, healthy on return. It does not
   * balance, or one test's large cell would set the next one's partitions moving.
   */
  public static LocalCluster unreplicated(int shards, @Nullable Engine engine) {
    LocalCluster cluster = of(1, engine);
    cluster.closeMoveWindow();
    cluster.settings("{\"replication\":1,\"reserve\":0}");
    cluster.add(shards - 1);
    cluster.awaitHealthy(shards);
    return cluster;
  }

  public CellarNode node(String address) {
    return requireNonNull(running.get(address), address);
  }

  /** Stops a node as SIGTERM would. */
  public void stop(String address) {
    requireNonNull(running.remove(address), address).close();
  }

  public void restart(String address) {
    stop(address);
    start(address);
  }

  @Override
  public boolean isRunning(String address) {
    return running.containsKey(address);
  }

  @Override
  protected void launch(NodeOptions options) {
    running.put(options.listen(), CellarNode.start(options, wiring().build()));
  }

  @Override
  protected void haltAll() {
    try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      addresses().forEach(address -> threads.execute(() -> stop(address)));
    }
  }
}
