package dev.cellar.index;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.catalog.Move;
import dev.cellar.node.CellarNode;
import dev.cellar.node.Insides;
import dev.cellar.routing.ShardRouter;
import dev.cellar.shard.partitions.MoveSource;
import dev.cellar.shard.partitions.PartitionMover;
import dev.cellar.testkit.LocalCluster;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import org.junit.jupiter.api.Tag;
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
  @Tag("slow")
  void entriesComeThroughAnAbortedMoveAndOneWhoseShardsRestart() {
    try (LocalCluster cluster = LocalCluster.unreplicated(2)) {
      Samples samples = new Samples(new Random(14), false);
      Indexed data = indexed(cluster, "{\"partitions\":2}", samples);
      cluster.settings("{\"moveRate\":\"32KiB/s\"}");
      cluster.http().put("/v1/shards/s2/drain", "").ok();

      Move aborted = awaitCopyOfEntries(cluster, 0);
      data.churn(samples, 100, 600);
      var abort = new PartitionMover.DriveMove(aborted.inPhase(Move.Phase.ABORTING));
      assertThat(
              Insides.directory(cluster.node(cluster.leader("s2")))
                  .callLeader("s2", abort, ShardRouter.deadline()))
          .isEqualTo(MoveSource.MoveStatus.ABORTED);
      data.churn(samples, 100, 600);

      awaitCopyOfEntries(cluster, aborted.id());
      for (String address : cluster.addresses()) {
        data.churn(samples, 100, 600);
        cluster.restart(address);
      }
      cluster.settings("{\"moveRate\":\"32MiB/s\"}");
      eventually().until(() -> cluster.status().get("shards").size() == 1);

      INDEXES.forEach(data::assertVerifies);
      assertThat(data.assertQueriesEqualScan(samples, 10)).isPositive();
    }
  }

  /** A move, later than the given one, that has brought some entries of an index to s1. */
  private static Move awaitCopyOfEntries(LocalCluster cluster, long after) {
    CellarNode target = cluster.node(cluster.leader("s1"));
    Predicate<Move> copying =
        move ->
            move.id() > after
                && Insides.replica(target)
                    .state()
                    .partition(move.datastore(), move.partition())
                    .filter(it -> it.notes().containsKey("entries copied"))
                    .filter(it -> it.extent().bytes() > 16 << 10)
                    .isPresent();
    return eventually()
        .until(
            () -> Insides.catalog(target).moves().stream().filter(copying).findAny(),
            Optional::isPresent)
        .orElseThrow();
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
