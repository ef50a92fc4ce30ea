package dev.cellar.bench;

import dev.cellar.client.ApiRequest;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Datastore;
import dev.cellar.client.DatastoreOptions;
import dev.cellar.client.Json;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.LocalCluster;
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

  /** Takes a number of moves (6). */
  public static void main(String[] args) {
    try (LocalCluster cluster = LocalCluster.of(1);
        CellarClient client = CellarClient.connect(cluster.url())) {
      cluster.settings("{\"reserve\":0}");
      cluster.add(5);
      cluster.awaitHealthy(2);
      measure(client, Arguments.number(args, 0, 6));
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
    Cluster.eventually().pollInterval(Duration.ofMillis(200)).until(condition::getAsBoolean);
  }
}
