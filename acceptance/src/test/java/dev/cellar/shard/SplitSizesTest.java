package dev.cellar.shard;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Split;
import dev.cellar.model.ReadConsistency;
import dev.cellar.node.CellarNode;
import dev.cellar.node.Insides;
import dev.cellar.shard.partitions.Splits;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.util.Bytes;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The planner splits by recorded sizes, so a wrong one must neither arise nor last. */
class SplitSizesTest {
  private static final long PHANTOM_BYTES = 2 << 20;

  private static LocalCluster cluster;
  private static CellarNode node;
  private static ShardReplica replica;

  @BeforeAll
  static void start() {
    cluster = LocalCluster.unreplicated(1);
    node = cluster.node(cluster.leader());
    replica = Insides.replica(node);
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @Test
  void writesDuringASplitCountForTheHalfThatHasThem() {
    DatastoreDescriptor busy = create("busy", "off");
    write(busy, "a", "x");
    PartitionState parent = parts(busy).getFirst();
    long each = parent.extent().bytes() / 2;
    write(busy, "b", "c", "y");

    Split split = new Split(busy.id(), parent.id(), Bytes.utf8("m"), 1001, 1002);
    new Splits.SplitPartition(split).cut(replica, parent);
    assertThat(parts(busy)).map(it -> it.extent().bytes()).containsExactly(3 * each, 2 * each);
  }

  @Test
  void anEmptyPartitionThatSeemsOversizeIsTriedOnlyOnce() {
    DatastoreDescriptor empty = create("empty", "1MiB");
    misweigh(empty, PHANTOM_BYTES);
    eventually().until(() -> parts(empty).getFirst().extent().bytes() == 0);
    eventually()
        .untilAsserted(() ->
            assertThat(cluster.http().get("/v1/plan").ok().text()).doesNotContain("splitSize"));
    assertThat(parts(empty)).hasSize(1);
  }

  @Test
  void theMedianIsOfTheRowsWhateverSizeWasRecorded() {
    DatastoreDescriptor wrong = create("wrong", "off");
    write(wrong, "a", "b", "c", "d", "e", "f");
    PartitionState part = parts(wrong).getFirst();
    for (long recorded : new long[] {0, PHANTOM_BYTES}) {
      misweigh(wrong, recorded);
      assertThat(new Splits.FindMedian(wrong.id(), part.id()).run(replica).token())
          .isEqualTo(Bytes.utf8("d"));
      assertThat(parts(wrong).getFirst().extent().bytes()).isEqualTo(part.extent().bytes());
    }
  }

  @Test
  void oneKeyIsNeverCutFromBytesThatAreNotThere() {
    DatastoreDescriptor lone = create("lone", "off");
    write(lone, "a");
    misweigh(lone, PHANTOM_BYTES);
    assertThat(new Splits.FindMedian(lone.id(), parts(lone).getFirst().id()).run(replica).token())
        .isNull();
  }

  private static DatastoreDescriptor create(String name, String splitSize) {
    cluster.create(name, "{\"partitioning\":\"range\",\"splitSize\":\"%s\"}".formatted(splitSize));
    return Insides.catalog(node).datastores().get(name);
  }

  private static void write(DatastoreDescriptor datastore, String... rows) {
    for (String row : rows) {
      cluster.http().put(Http.cell(datastore.name(), row, "c"), "1").ok();
    }
  }

  private static void misweigh(DatastoreDescriptor datastore, long bytes) {
    PartitionState part = parts(datastore).getFirst();
    replica.submit(draft -> {
      draft.emit(new Effect.SetPart(datastore.id(), part.with(part.extent().weighing(bytes))));
      return true;
    });
  }

  private static List<PartitionState> parts(DatastoreDescriptor datastore) {
    return replica.read(
        ReadConsistency.STRONG,
        view -> List.copyOf(view.state().datastore(datastore.id()).parts()));
  }
}
