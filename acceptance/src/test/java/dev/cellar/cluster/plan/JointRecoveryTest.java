package dev.cellar.cluster.plan;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Partition;
import dev.cellar.node.CellarNode;
import dev.cellar.node.Insides;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Two shards are recovered at once, and each holds a partition that the map gives to the other. */
@Tag("slow")
class JointRecoveryTest {
  @Test
  void neitherWaitsForTheOtherAndNothingIsLost() {
    try (LocalCluster cluster = LocalCluster.unreplicated(2)) {
      CellarNode first = cluster.node(cluster.addresses().getFirst());
      cluster.create("d", "{\"partitions\":1}");
      pin(cluster, first, "s1", "s2");
      Catalog old = Insides.catalog(first);
      pin(cluster, first, "s2", "s1");
      for (String row : List.of("a", "b")) {
        cluster.http().put(Http.cell("d", row, "c"), "1").ok();
      }

      Catalog rebuilt = new RecoveryPlan(Catalog.GROUP, "n1", "").applyTo(old, Fleet.NOON);
      rebuilt = new RecoveryPlan("s1", "n1", "").applyTo(rebuilt, Fleet.NOON);
      rebuilt = new RecoveryPlan("s2", "n2", "").applyTo(rebuilt, Fleet.NOON);
      for (String address : cluster.addresses()) {
        Insides.directory(cluster.node(address)).accept(rebuilt);
      }

      for (String row : List.of("a", "b")) {
        Http.Reply reply =
            eventually()
                .until(
                    () -> cluster.http().get(Http.cell("d", row, "c")), it -> it.status() != 503);
        assertThat(reply.ok().text()).isEqualTo("1");
      }
    }
  }

  private static void pin(LocalCluster cluster, CellarNode node, String shardOfA, String shardOfB) {
    cluster.http().put("/v1/datastores/d/pins/a", "{\"shard\":\"" + shardOfA + "\"}").ok();
    cluster.http().put("/v1/datastores/d/pins/b", "{\"shard\":\"" + shardOfB + "\"}").ok();
    eventually().until(() -> Insides.catalog(node), JointRecoveryTest::isAsPinned);
  }

  private static boolean isAsPinned(Catalog catalog) {
    List<Partition> partitions = catalog.datastores().get("d").partitions();
    return catalog.moves().isEmpty()
        && partitions.stream()
            .allMatch(it -> it.pinnedTo() == null || it.pinnedTo().equals(it.shard()));
  }
}
