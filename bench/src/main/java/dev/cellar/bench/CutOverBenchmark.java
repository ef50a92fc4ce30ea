package dev.cellar.bench;

import dev.cellar.client.ApiRequest;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Datastore;
import dev.cellar.client.DatastoreOptions;
import dev.cellar.client.Json;
import dev.cellar.node.CellarNode;
import dev.cellar.node.NodeOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * How long a move holds a partition's writes: the slowest write during each of several moves
 * between two shards of three, with one writer that never pauses.
 */
public final class CutOverBenchmark {
  private CutOverBenchmark() {}

  /** Takes an empty folder for the nodes, the first of twelve free ports, and a number of moves. */
  public static void main(String[] args) throws IOException {
    Path home = Files.createDirectories(Path.of(args[0]));
    int port = Integer.parseInt(args[1]);
    List<CellarNode> nodes = new ArrayList<>();
    String first = "127.0.0.1:" + port;
    try (CellarClient client = CellarClient.connect(first)) {
      nodes.add(CellarNode.start(NodeOptions.of(home.resolve("0"), first)));
      client.call(ApiRequest.of("PATCH", "settings").body(Json.from(Map.of("reserve", 0))));
      for (int i = 1; i < 6; i++) {
        NodeOptions options = NodeOptions.of(home.resolve("" + i), "127.0.0.1:" + (port + 2 * i));
        nodes.add(CellarNode.start(options.joining(List.of(first))));
      }
      await(() -> client.status().healthy() && client.status().shards().size() == 2);
      measure(client, Integer.parseInt(args[2]));
    } finally {
      nodes.parallelStream().forEach(CellarNode::close);
    }
  }

  private static void measure(CellarClient client, int moves) {
    client.createDatastore("d", DatastoreOptions.NONE.partitions(1).shardKeyDelimiter("/"));
    Datastore datastore = client.datastore("d");
    Json body = Json.from("x".repeat(1000));
    AtomicLong slowest = new AtomicLong();
    AtomicBoolean done = new AtomicBoolean();
    CompletableFuture<Void> writer =
        CompletableFuture.runAsync(
            () -> {
              for (long i = 0; !done.get(); i++) {
                long start = System.nanoTime();
                datastore.put("k/" + i, "c", body);
                slowest.accumulateAndGet((System.nanoTime() - start) / 1_000_000, Math::max);
              }
            },
            Thread::startVirtualThread);
    List<Long> holds = new ArrayList<>();
    for (int move = -2; move < moves; move++) {
      slowest.set(0);
      move(client, move % 2 == 0 ? "s1" : "s2");
      holds.add(slowest.get());
    }
    slowest.set(0);
    LockSupport.parkNanos(Duration.ofSeconds(2).toNanos());
    done.set(true);
    writer.join();
    List<Long> warm = holds.subList(2, holds.size());
    Collections.sort(warm);
    System.out.printf(
        "slowest write of a move: median %d ms, worst %d ms of %d moves; of 2 s at rest: %d ms%n",
        warm.get(moves / 2), warm.getLast(), moves, slowest.get());
  }

  private static void move(CellarClient client, String shard) {
    ApiRequest pin =
        ApiRequest.of("PUT", "datastores", "d", "pins", "k")
            .body(Json.from(Map.of("shard", shard)));
    await(() -> client.call(pin).tree().path("shard").asText().equals(shard));
    await(() -> client.call(ApiRequest.of("GET", "cluster")).tree().path("moves").isEmpty());
  }

  private static void await(BooleanSupplier condition) {
    while (!condition.getAsBoolean()) {
      LockSupport.parkNanos(Duration.ofMillis(200).toNanos());
    }
  }
}
