package dev.cellar.bench;

import dev.cellar.client.CellarClient;
import dev.cellar.client.Datastore;
import dev.cellar.client.Json;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.ProcessCluster;
import java.util.Locale;
import java.util.Map;
import java.util.stream.LongStream;

/** What the benchmarks of consuming share: one shard of COPIES (3) processes, and a client. */
record ConsumingRig(ProcessCluster cluster, CellarClient client) implements AutoCloseable {
  /** About 200 bytes. */
  static final Json TRIP = Json.from(Map.of("fare", 7.5, "notes", "x".repeat(175)));

  static ConsumingRig start() {
    DatabaseServer.Engine engine = DatabaseServer.preferredEngine();
    int copies = Integer.parseInt(System.getenv().getOrDefault("COPIES", "3"));
    System.out.println(copies + " nodes on " + engine);
    ProcessCluster cluster = new ProcessCluster(engine, Servers.nodeFlags());
    cluster.add(copies);
    cluster.settings("{\"replication\":" + copies + "}");
    cluster.awaitHealthy(1);
    cluster.create("trips", "{}");
    return new ConsumingRig(cluster, CellarClient.connect("http://" + cluster.leader()));
  }

  static void printMillis(String what, long[] micros) {
    long[] sorted = LongStream.of(micros).sorted().toArray();
    System.out.printf(
        Locale.ROOT,
        "%s: p50 %.1f ms, p99 %.1f ms, max %.1f ms (%,d samples)%n",
        what,
        sorted[sorted.length / 2] / 1e3,
        sorted[sorted.length * 99 / 100] / 1e3,
        sorted[sorted.length - 1] / 1e3,
        sorted.length);
  }

  Datastore trips() {
    return client.datastore("trips");
  }

  @Override
  public void close() {
    client.close();
    cluster.close();
  }
}
