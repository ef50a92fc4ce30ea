package dev.cellar.node;

import static java.util.Objects.requireNonNull;

import dev.cellar.catalog.Node;
import dev.cellar.dynamo.DynamoFront;
import dev.cellar.error.ProblemException;
import dev.cellar.http.HttpHost;
import dev.cellar.rpc.Rpc;
import dev.cellar.sql.Database;
import dev.cellar.util.Loop;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;

/** One running node. If the cluster has replaced it, it joins again under a new id by itself. */
public final class CellarNode implements AutoCloseable {
  private final NodeOptions options;
  private final NodeWiring wiring;
  private final CompletableFuture<Optional<String>> exit = new CompletableFuture<>();
  private final Loop watcher = new Loop("membership", this::watch);
  private volatile NodeRuntime runtime;
  private volatile boolean draining;

  private CellarNode(NodeOptions options, NodeWiring wiring) {
    this.options = options;
    this.wiring = wiring;
    runtime = NodeRuntime.start(options, wiring);
  }

  /** Returns once the node answers requests. A refusal is a {@link ProblemException} for users. */
  public static CellarNode start(NodeOptions options) {

    return start(options, NodeWiring.STANDARD);
  }

  public static CellarNode start(NodeOptions options, NodeWiring wiring) {
    CellarNode node = new CellarNode(options, wiring);
    node.follow();
    node.watcher.start();
    return node;
  }

  /** Founds a cluster that a node with these options will then serve, and returns its id. */
  public static String init(NodeOptions options) {
    NodeSetup setup = NodeSetup.of(options);
    if (options.gateway()) {
      throw ProblemException.refused("a gateway cannot found a cluster");
    }
    try (HttpHost http = new HttpHost(setup.bind(), setup.tls(), DynamoFront::plainRefusal);
        DataDirectory data = new DataDirectory(options.data());
        Database database = setup.openDatabase(data)) {
      return new Enrollment(setup, new Rpc(setup.address(), http.transport())).init(data, database);
    }
  }

  public String id() {
    return runtime.id;
  }

  public String address() {
    return runtime.address;
  }

  /**
   * Waits for the node to end. Returns why, if it ended by itself as planned, and throws if it
   * could not go on.
   */
  public @Nullable String awaitExit() throws InterruptedException {
    try {
      return exit.get().orElse(null);
    } catch (ExecutionException e) {
      throw ProblemException.refused(String.valueOf(requireNonNull(e.getCause()).getMessage()));
    }
  }

  /** Finishes the requests in progress, hands leadership over, and stops. */
  @Override
  public void close() {
    watcher.close();
    stop();
    exit.complete(Optional.empty());
  }

  NodeRuntime runtime() {
    return runtime;
  }

  private synchronized void stop() {
    runtime.close();
  }

  private void follow() {
    NodeRuntime current = runtime;
    Runnable look =
        () -> {
          Node self = current.directory.catalog().nodes().get(current.id);
          if (self != null) {
            draining = self.standing() == Node.Standing.DRAINING;
          }
          watcher.wake();
        };
    current.directory.onChange(look);
    look.run();
    var _ = current.unsupportedLevel().thenRun(watcher::wake);
  }

  private long watch() {
    if (!exit.isDone() && runtime.unsupportedLevel().isDone()) {
      stop();
      exit.completeExceptionally(runtime.unsupportedLevel().join());
    }
    Node self = runtime.directory.catalog().nodes().get(runtime.id);
    if (!exit.isDone() && self != null && !self.address().equals(runtime.address)) {
      stop(); // A copy of this node has been started while this one was out of reach.
      exit.completeExceptionally(AddressClaim.outdated(self.location()));
    }
    if (exit.isDone() || options.gateway() || !runtime.directory.catalog().retired(runtime.id)) {
      return 60_000;
    }
    stop();
    if (draining) {
      exit.complete(
          Optional.of("Node " + runtime.id + " has been drained and has left the cluster."));
      return 0;
    }
    try {
      runtime = NodeRuntime.start(options, wiring);
      follow();
    } catch (RuntimeException e) {
      exit.completeExceptionally(e);
    }
    return 0;
  }
}
