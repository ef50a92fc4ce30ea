package dev.cellar.cli.demo;

import dev.cellar.cli.CommandException;
import dev.cellar.node.CellarNode;
import dev.cellar.node.NodeOptions;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Stream;
import org.apache.commons.io.file.PathUtils;

/**
 * Nodes on SQLite, in this JVM or in its children, named by address. Closing deletes all that they
 * stored.
 */
public final class ScratchCluster implements AutoCloseable {
  private static final List<String> RACKS = List.of("a", "b", "c");
  private static final int LAST_PORT = 65_535;

  private final Path home = Files.createTempDirectory("cellar-demo");
  private final Map<String, NodeOptions> options = new LinkedHashMap<>();
  private final Map<String, CellarNode> running = new LinkedHashMap<>();
  private final Map<String, DemoNode> processes = new LinkedHashMap<>();
  private int nextPort;
  private boolean closed;

  /** Nodes take the free ports from {@code firstPort} up. */
  public ScratchCluster(int firstPort) throws IOException {
    this.nextPort = firstPort;
  }

  public Path home() {
    return home;
  }

  String add() {
    return add(NodeOptions.Security.NONE);
  }

  public synchronized String add(NodeOptions.Security security) {
    String address = define(security);
    start(address);
    return address;
  }

  /** Adds a node that can be killed. */
  String addProcess() {
    String address;
    DemoNode node;
    synchronized (this) {
      requireOpen();
      address = define(NodeOptions.Security.NONE);
      node = new DemoNode(Objects.requireNonNull(options.get(address)), addresses(), home);
      processes.put(address, node);
    }
    node.awaitServing();
    return address;
  }

  private String define(NodeOptions.Security security) {
    String address = "127.0.0.1:" + freePair();
    NodeOptions node =
        NodeOptions.of(home.resolve("node" + options.size()), address).secured(security);
    options.put(address, node.located(RACKS.get(options.size() % RACKS.size()), node.zone()));
    return address;
  }

  private void requireOpen() {
    if (closed) {
      throw new CommandException("interrupted");
    }
  }

  synchronized void start(String address) {
    requireOpen();
    NodeOptions node = Objects.requireNonNull(options.get(address));
    running.put(address, CellarNode.start(node.joining(addresses())));
  }

  /** Stops a node of {@link #add} gently. */
  public synchronized void stop(String address) {
    Objects.requireNonNull(running.remove(address)).close();
  }

  /** Kills a node of {@link #addProcess}, and returns the id of its process. */
  synchronized long kill(String address) {
    DemoNode node = processes.remove(address);
    if (node == null) {
      throw new CommandException(address + " has no process of its own to kill");
    }
    return node.kill();
  }

  synchronized List<String> addresses() {
    return Stream.concat(processes.keySet().stream(), running.keySet().stream()).toList();
  }

  @Override
  public synchronized void close() {
    closed = true;
    try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      running.values().forEach(node -> threads.execute(node::close));
    }
    running.clear();
    processes.values().forEach(DemoNode::kill);
    processes.clear();
    try {
      PathUtils.deleteDirectory(home);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private int freePair() {
    while (nextPort < LAST_PORT) {
      int port = nextPort;
      nextPort += 2;
      if (isFree(port) && isFree(port + 1)) {
        return port;
      }
    }
    throw new CommandException("too few ports are free; choose a lower --port");
  }

  private static boolean isFree(int port) {
    try (var _ = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
      return true;
    } catch (IOException taken) {
      return false;
    }
  }
}
