package dev.cellar.cluster.plan;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.catalog.NodeReport;
import dev.cellar.catalog.Partition;
import dev.cellar.level.Build;
import dev.cellar.node.CellarNode;
import dev.cellar.node.Insides;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.util.Bytes;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Recoveries that fail, overlap other work, or start from a catalog that is behind the shards. */
class RecoveryPlanTest {
  @Test
  void aRecoveryWhoseSurvivorFailedCanBeRepeatedFromAnOlderCopy() {
    Fleet fleet = Fleet.described(3, "a / b:dead c:dead d:dead +e", "");
    ClusterView before = fleet.model.view();
    ClusterView after =
        before.with(new RecoveryPlan("s2", "b", "").applyTo(fleet.catalog(), Fleet.NOON));
    NodeReport old = before.heard().get("e").report();

    assertThat(old.replica().generation()).isEqualTo(1);
    assertThat(RecoveryPlan.ofShard(after, "s2").survivor()).isEqualTo("e");
  }

  @Test
  void recoveringAShardEndsARestoreAndDropsWhatItHadLoaded() {
    Fleet fleet =
        Fleet.described(1, "a / b", "").edit(edit -> edit.attach("backup/7", Bytes.EMPTY));
    fleet.create(DatastoreNames.hiddenName(7, "d"), 2, _ -> 0);

    Catalog rebuilt = new RecoveryPlan("s2", "b", "").applyTo(fleet.catalog(), Fleet.NOON);

    assertThat(rebuilt.attachments()).doesNotContainKey("backup/7");
    assertThat(rebuilt.datastores().values())
        .map(DatastoreDescriptor::state)
        .containsExactly(DatastoreDescriptor.State.DROPPING);
  }

  @Test
  void aShardIsNotDissolvedWhileItOwnsWhatTheMapLacks() {
    Fleet fleet = Fleet.described(1, "a / b", "").create("d", 2, _ -> 0);
    DatastoreDescriptor datastore = fleet.catalog().datastores().get("d");
    Partition moved =
        datastore.partitions().stream()
            .filter(it -> it.shard().equals("s2"))
            .findAny()
            .orElseThrow();
    ClusterView view = fleet.model.view();
    Catalog behind =
        OperatorEdits.drainShard(view, "s2")
            .edit()
            .put(
                datastore.replacing(
                    moved.id(), new Partition(moved.id(), moved.range(), "s1", null)))
            .done();

    assertThat(Planner.plan(view.with(behind)))
        .noneMatch(Step.DissolveShard.class::isInstance)
        .contains(new Step.Hold("s2 is not dissolved while it reports owning 1 partition"));
  }

  @ParameterizedTest
  @CsvSource({"0,UP", "10,SUSPECT", "300,DEAD"})
  void aVoterWhoseDatabaseKeepsFailingIsReplacedLikeADeadOne(
      long seconds, ClusterView.Liveness liveness) {
    ClusterView view = Fleet.described(3, "a b c +d", "").model.view();
    Map<String, ClusterView.Heard> heard = new HashMap<>(view.heard());
    NodeReport failing =
        new NodeReport(
            "c",
            "c",
            false,
            "",
            Build.CURRENT,
            view.catalog().epoch(),
            null,
            false,
            seconds * Fleet.SECOND,
            0,
            List.of());
    heard.put("c", new ClusterView.Heard(failing, view.now()));
    ClusterView seen = new ClusterView(view.catalog(), heard, 0, view.now());

    assertThat(seen.liveness(view.catalog().node("c"))).isEqualTo(liveness);
    assertThat(
            Planner.plan(seen)
                .contains(new Step.ChangeVoters("s1", List.of("a", "b", "d"), "c is dead")))
        .isEqualTo(liveness == ClusterView.Liveness.DEAD);
  }

  /** The catalog goes back to before a node, its shard, two splits and a move. */
  @Test
  void whatARebuiltCatalogHasLostIsKeptAndRelearned() {
    try (LocalCluster cluster = LocalCluster.of(1)) {
      cluster.settings("{\"replication\":1,\"reserve\":0}");
      cluster.create("d", "{\"partitions\":1}");
      CellarNode first = cluster.node(cluster.addresses().getFirst());
      cluster.http().put(Http.cell("d", "moved", "c"), "1").ok();
      Catalog old = Insides.catalog(first);
      String second = cluster.add();
      cluster.awaitHealthy(2);
      cluster.http().put("/v1/datastores/d/pins/moved", "{\"shard\":\"s2\"}").ok();
      Cluster.eventually()
          .until(
              () -> places(first).containsValue("s2") && Insides.catalog(first).moves().isEmpty());
      Map<Long, String> places = places(first);

      Insides.directory(first)
          .accept(new RecoveryPlan(Catalog.GROUP, "n1", "").applyTo(old, Fleet.NOON));

      Cluster.eventually()
          .until(() ->
              cluster.statusOf(second).path("state").asText().equals("up")
                  && cluster
                      .status()
                      .get("warnings")
                      .findValuesAsText("code")
                      .contains("unmapped-data"));
      cluster.http().post("/v1/shards/s2/recovery", "").ok();
      Cluster.eventually().until(() -> places(first).equals(places));
      cluster.http().get(Http.cell("d", "moved", "c")).ok();
    }
  }

  private static Map<Long, String> places(CellarNode node) {
    return Insides.catalog(node).datastores().get("d").partitions().stream()
        .collect(Collectors.toMap(Partition::id, Partition::shard));
  }
}
