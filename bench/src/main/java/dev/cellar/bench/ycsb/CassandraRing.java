package dev.cellar.bench.ycsb;

import static dev.cellar.testkit.Cluster.eventually;

import dev.cellar.testkit.ChildProcess;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Ports;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Cassandra processes that share the tokens evenly and fsync each write before they answer. */
final class CassandraRing implements AutoCloseable {
  private static final Path SETUP = Folders.project().resolve("bench/cassandra");

  private final Path home = Folders.temporary("cassandra");
  private final List<ChildProcess> nodes = new ArrayList<>();
  private final List<InetSocketAddress> addresses = new ArrayList<>();

  CassandraRing(int size) throws IOException {
    List<Integer> ports = Stream.generate(Ports::pair).limit(size).toList();
    for (int node = 0; node < size; node++) {
      int port = ports.get(node);
      long token = Long.MIN_VALUE + 1 + Long.divideUnsigned(-1, size) * node;
      Path folder = Files.createDirectory(home.resolve("node" + node));
      Path settings =
          Files.writeString(
              folder.resolve("cassandra.yaml"), settings(token, port, ports.getFirst()));
      nodes.add(ChildProcess.start(command(folder, settings), folder.resolve("log")));
      addresses.add(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
    }
    for (int node = 0; node < size; node++) {
      awaitListening(nodes.get(node), addresses.get(node));
    }
  }

  List<InetSocketAddress> addresses() {
    return addresses;
  }

  @Override
  public void close() {
    ChildProcess.killAll(nodes);
    Folders.delete(home);
  }

  /** Clients call a node at its port, and nodes at the next. */
  private static String settings(long token, int port, int seedPort) {
    return """
    commitlog_sync: batch
    partitioner: org.apache.cassandra.dht.Murmur3Partitioner
    endpoint_snitch: SimpleSnitch
    auto_bootstrap: false
    num_tokens: 1
    initial_token: %d
    listen_address: 127.0.0.1
    rpc_address: 127.0.0.1
    native_transport_port: %d
    storage_port: %d
    seed_provider:
      - class_name: org.apache.cassandra.locator.SimpleSeedProvider
        parameters:
          - seeds: "127.0.0.1:%d"
    # A slow answer from a cold JVM should count as slow, and not end the run.
    read_request_timeout: 30s
    write_request_timeout: 30s
    """
        .formatted(token, port, port + 1, seedPort + 1);
  }

  private static List<String> command(Path folder, Path settings) throws IOException {
    String classPath = Files.readString(SETUP.resolve("target/classpath"));
    String memoryMeter =
        Stream.of(classPath.split(File.pathSeparator))
            .filter(jar -> jar.contains("/jamm-"))
            .findFirst()
            .orElseThrow();
    return List.of(
        System.getenv("CASSANDRA_JAVA_HOME") + "/bin/java",
        "@" + SETUP.resolve("jvm.options"),
        "-javaagent:" + memoryMeter,
        "-Djava.io.tmpdir=" + folder,
        "-Dlogback.configurationFile=" + SETUP.resolve("logback.xml"),
        "-Dcassandra.config=" + settings.toUri(),
        "-Dcassandra.storagedir=" + folder,
        "-Dcassandra.triggers_dir=" + Files.createDirectory(folder.resolve("triggers")),
        "-cp",
        classPath,
        "org.apache.cassandra.service.CassandraDaemon");
  }

  private static void awaitListening(ChildProcess node, InetSocketAddress address) {
    eventually()
        .atMost(Duration.ofMinutes(3))
        .ignoreExceptions()
        .until(() -> {
          if (node.isAlive()) {
            new Socket(address.getAddress(), address.getPort()).close();
          }
          return true;
        });
    if (!node.isAlive()) {
      throw new IllegalStateException("Cassandra did not start:\n" + node.logTail());
    }
  }
}
