package dev.cellar.leaderless;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogFile;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.leaderless.replica.LocalStore;
import dev.cellar.leaderless.ring.RingLayout;
import dev.cellar.leaderless.ring.RingState;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Lifetime;
import dev.cellar.sql.Database;
import dev.cellar.testkit.ProcessCluster;
import dev.cellar.testkit.Rings;
import dev.cellar.util.Bytes;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What repairing 100 cells costs. {@code -Dcellar.repairCells=1000000} runs it at full size. */
@ExtendWith(ProcessCluster.LogsOnFailure.class)
class RepairSizeTest {
  private static final int CELLS = Integer.getInteger("cellar.repairCells", 40_000);
  private static final int DIFFERING = 100;
  private static final int CHUNK = 100_000;

  @Test
  void repairSendsTheDifferenceAndFewDigests() {
    try (ProcessCluster cluster = new ProcessCluster()) {
      List<String> nodes = cluster.add(2);
      // Partitions are as full as the default 256 are with a million cells.
      cluster.create(
          "big",
          "{\"mode\":\"leaderless\",\"n\":2,\"partitions\":%d}"
              .formatted(CELLS * 256L / 1_000_000));
      Rings big = new Rings(cluster, "big");
      big.awaitSettledOn(nodes);
      cluster.kill(nodes);
      fill(cluster.options(nodes.get(0)).data(), 0);
      fill(cluster.options(nodes.get(1)).data(), DIFFERING);
      cluster.start(nodes);

      eventually()
          .until(() ->
              big.local(nodes.get(1), "versions") == CELLS
                  && big.local(nodes.get(1), "pulledVersions") >= DIFFERING);
      long versions = nodes.stream().mapToLong(node -> big.local(node, "pulledVersions")).sum();
      long bytes = nodes.stream().mapToLong(node -> big.local(node, "pulledBytes")).sum();
      System.out.printf(
          "%d of %d cells differed: %d cells and %d bytes sent, of %d stored%n",
          DIFFERING, CELLS, versions, bytes, big.local(nodes.get(0), "bytes"));
      assertThat(versions).isEqualTo(DIFFERING);
      assertThat(bytes).isLessThan(500_000);
    }
  }

  /** Writes straight into a stopped node's table, which is far quicker than the API. */
  private static void fill(Path data, int skipped) {
    Catalog catalog = CatalogFile.read(data.resolve("raft/catalog")).orElseThrow();
    DatastoreDescriptor datastore = catalog.datastores().get("big");
    RingState state = RingState.of(catalog).orElseThrow();

    RingLayout layout = RingLayout.of(datastore, state);
    try (Database database = Database.embedded(data.resolve("cellar.db"))) {
      database.claim(database.owner().orElseThrow());
      LocalStore store = new LocalStore(database, datastore, 0, () -> Long.MAX_VALUE);
      for (int start = 0; start < CELLS; start += CHUNK) {
        List<CellVersion> cells =
            IntStream.range(Math.max(start, skipped), Math.min(CELLS, start + CHUNK))
                .mapToObj(i -> {
                  Bytes row = Bytes.utf8("row" + i);
                  CellKey key = new CellKey(datastore.settings().token(row), row, Bytes.utf8("c"));
                  return ReplicatedVersion.version(
                      key,
                      layout.homeOf(key).partition(),
                      1000,
                      Lifetime.ENDLESS,
                      Bytes.utf8("{\"n\":" + i + "}"));
                })
                .sorted(Comparator.comparing(CellVersion::key))
                .toList();
        store.change(transaction -> {
          store.tables().table().insert(transaction.sql(), cells);
          transaction.count(cells, 0);
        });
      }
    }
  }
}
