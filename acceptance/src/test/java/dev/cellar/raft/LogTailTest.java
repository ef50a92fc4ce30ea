package dev.cellar.raft;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.node.Insides;
import dev.cellar.shard.Members;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import org.junit.jupiter.api.Test;

/** The tail of the log lets a trailing follower catch up without a copy. */
class LogTailTest {

  @Test
  void itOutlastsARestartAndStaysBounded() {
    try (LocalCluster cluster = LocalCluster.unreplicated(1)) {
      String node = cluster.addresses().getFirst();
      cluster.create("d", "{}");
      put(cluster, "1");

      // Each new term closes a segment, which is the unit of purging.
      for (int restart = 0; restart < 2; restart++) {
        cluster.restart(node);
        put(cluster, '"' + "x".repeat(200_000) + '"');
      }
      assertThat(member(cluster, node).read(0)).isNotNull();

      cluster.wire(wiring -> wiring.withLogTailBytes(100_000));
      cluster.restart(node);
      put(cluster, "2");
      eventually().until(() -> member(cluster, node).read(0) == null);
    }
  }

  private static RaftMember member(LocalCluster cluster, String node) {
    return Members.of(Insides.replica(cluster.node(node)));
  }

  private static void put(LocalCluster cluster, String body) {
    eventually().untilAsserted(() -> cluster.http().put(Http.cell("d", "r", "c"), body).ok());
  }
}
