package dev.cellar.acceptance;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.client.CellarClient;
import dev.cellar.client.DatastoreOptions;
import dev.cellar.testkit.Filler;
import dev.cellar.testkit.Operator;
import dev.cellar.testkit.ProcessCluster;
import java.sql.SQLException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(ProcessCluster.LogsOnFailure.class)
@Tag("slow")
class SmallHeapTest {
  private static final int HEAP_MIB = 64;

  @Test
  void tenHeapsOfDataAreCopiedAndMoved() throws SQLException {
    try (ProcessCluster cluster = new ProcessCluster("-Xmx" + HEAP_MIB + "m")) {
      cluster.wire(wiring -> wiring.withLogTailBytes(1_000_000));
      Operator operator = new Operator(cluster);
      cluster.add();
      cluster.closeMoveWindow();
      operator.run("config", "set", "replication=1", "reserve=1", "moveRate=1GiB");
      Filler filler = new Filler(10 * HEAP_MIB * 8, 1 << 17, i -> "big/" + i);
      try (CellarClient client = CellarClient.connect(cluster.url())) {
        client.createDatastore(
            "d", DatastoreOptions.NONE.partitions(1).shardKeyDelimiter("/").splitSize("off"));
        operator.run("pin", "d", "big", "s1");
        filler.write(client.datastore("d"));

        String second = cluster.add();
        eventually()
            .untilAsserted(() -> {
              assertThat(cluster.statusOf(second).path("shard").asText()).isEqualTo("s1");
              assertThat(cluster.statusOf(second).path("copying").asBoolean()).isFalse();
            });
        assertThat(operator.stored(second, "d", "big/")).isEqualTo(filler.rows());

        // The new shard is made of the spare, and the move reads from the standby's copy.
        cluster.add();
        cluster.awaitHealthy(2);
        operator.run("pin", "d", "big", "s2");
        operator.awaitPinned("d", "s2");
        filler.verify(client.datastore("d"));
        assertThat(cluster.addresses()).hasSize(3);
      }
    }
  }
}
