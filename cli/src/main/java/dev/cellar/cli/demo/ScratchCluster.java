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
import org.apache.commons.io.file.PathUtils;

/** Nodes on SQLite inside this JVM, named by address. Closing deletes all that they stored. */
public final class ScratchCluster implements AutoCloseable {
  private static final List<String> RACKS = List.of("a", "b", "c");
  private static final int LAST_PORT = 65_535;

  private final Path home = Files.createTempDirectory("cellar-demo");
  private final Map<String, NodeOptions> options = new LinkedHashMap<>();
  private final Map<String, CellarNode> running = new LinkedHashMap<>();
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
    String address = "127.0.0.1:" + freePair();
    NodeOptions node =
        NodeOptions.of(home.resolve("node" + options.size()), address).secured(security);
    options.put(address, node.located(RACKS.get(options.size() % RACKS.size()), node.zone()));
    start(address);
    return address;
  }

  synchronized void start(String address) {
    if (closed) {
      throw new CommandException("interrupted");
    }
    NodeOptions node = Objects.requireNonNull(options.get(address));
    running.put(address, CellarNode.start(node.joining(addresses())));
  }

  synchronized void stop(String address) {
    CellarNode node = running.remove(address);
    if (node != null) {
      node.close();
    }
  }

  synchronized List<String> addresses() {
    return List.copyOf(running.keySet());
  }

  @Override
  public synchronized void close() {
    closed = true;
    try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      running.values().forEach(node -> threads.execute(node::close));
    }
    running.clear();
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
