package dev.cellar.shard;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.node.Insides;
import dev.cellar.shard.store.SnapshotSender;
import dev.cellar.testkit.DatabaseServer.Engine;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import org.junit.jupiter.api.Test;

class CopyDuringDropTest {
  @Test
  void theCopyGoesOnAndTheTableGoesAfterIt() {
    try (LocalCluster cluster = LocalCluster.unreplicated(1, Engine.MYSQL)) {
      String node = cluster.addresses().getFirst();
      cluster.create("doomed", "{}");
      cluster.http().put(Http.cell("doomed", "r", "c"), "1").ok();
      SnapshotSender donor = Insides.replica(cluster.node(node)).donor();
      long session = donor.open(new SnapshotSender.OpenCopy(-1)).session();

      cluster.http().delete("/v1/datastores/doomed").ok();
      // The copy does not have this one, so its table's end shows that the cleaner has been by.
      cluster.create("later", "{}");
      cluster.http().put(Http.cell("later", "r", "c"), "1").ok();
      eventually().until(() -> hasTable(cluster, node, "later"));
      cluster.http().delete("/v1/datastores/later").ok();
      eventually().until(() -> !hasTable(cluster, node, "later"));

      int cells = 0;
      for (int number = 0; ; number++) {
        SnapshotSender.CopyPage page = donor.next(new SnapshotSender.NextCopyPage(session, number));
        if (page.cells().isEmpty() && page.requests().isEmpty()) {
          break;
        }
        cells += page.cells().size();
      }
      assertThat(cells).isOne();
      eventually().until(() -> !hasTable(cluster, node, "doomed"));
    }
  }

  private static boolean hasTable(LocalCluster cluster, String node, String datastore)
      throws SQLException {
    try (Connection connection = cluster.connect(node);
        ResultSet tables =
            connection
                .getMetaData()
                .getTables(connection.getCatalog(), null, "cells%" + datastore, null)) {
      return tables.next();
    }
  }
}
