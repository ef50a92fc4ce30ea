package dev.cellar.index;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.testkit.LocalCluster;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

/** The partitions of an index itself, which split, move and are copied in their own way. */
class IndexMoveTest {
  private static final List<String> INDEXES = List.of("hash", "range");

  @Test
  void entriesComeThroughSplitsAndMovesUnderWrites() {
    try (LocalCluster cluster = LocalCluster.unreplicated(2)) {
      Samples samples = new Samples(new Random(12), false);
      Indexed data = indexed(cluster, "{\"partitions\":2,\"splitSize\":\"32KiB\"}", samples);

      eventually().until(() -> data.describe("range").get("partitions").asInt() > 1);

      AtomicBoolean drained = new AtomicBoolean();
      CompletableFuture<Void> writer =
          CompletableFuture.runAsync(
              () -> {
                while (!drained.get()) {
                  data.churn(samples, 10, 600);
                  data.rows("hash", "{\"a\":\"none\"}");
                }
              },
              Thread::startVirtualThread);
      cluster.http().put("/v1/shards/s2/drain", "").ok();
      eventually().until(() -> cluster.status().get("shards").size() == 1 || writer.isDone());
      drained.set(true);
      writer.join();

      INDEXES.forEach(data::assertVerifies);
      assertThat(data.assertQueriesEqualScan(samples, 10)).isPositive();
    }
  }

  @Test
  void aNewReplicaCopiesTheEntries() {
    try (LocalCluster cluster = LocalCluster.of(1)) {
      Samples samples = new Samples(new Random(13), false);
      Indexed data = indexed(cluster, "{\"partitions\":2}", samples);
      String first = cluster.addresses().getFirst();
      cluster.add(2);
      cluster.awaitHealthy(1);
      cluster.stop(first);

      INDEXES.forEach(data::assertVerifies);
      assertThat(data.assertQueriesEqualScan(samples, 10)).isPositive();
    }
  }

  private static Indexed indexed(LocalCluster cluster, String settings, Samples samples) {
    Indexed data = Indexed.create(cluster, "cells", settings);
    data.define("hash", Samples.FIELDS, ",\"include\":[\"other\"]").ok();
    data.define("range", Samples.FIELDS, ",\"partitioning\":\"range\"").ok();
    data.churn(samples, 1000, 600);
    INDEXES.forEach(data::awaitReady);
    assertThat(data.assertQueriesEqualScan(samples, 4)).isPositive();
    return data;
  }
}
