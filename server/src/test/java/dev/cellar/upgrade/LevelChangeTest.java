package dev.cellar.upgrade;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogEditor;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeReport;
import dev.cellar.cluster.plan.ClusterView;
import dev.cellar.level.Build;
import dev.cellar.rpc.Rpc;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LevelChangeTest {
  private static final long NOW = 100_000_000;
  private static final int LEVEL = Build.CURRENT.highestLevel();
  private static final int NEXT = LEVEL + 1;
  private static final Catalog FOUNDED = Catalog.founded("c", "n1:1", "", "");

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          all are upgraded           | n1:new n2:new g1:new        |
          a node is not              | n1:new n2:old               | n2 (n2:1) runs Cellar old
          a gateway is not           | n1:new g1:old               | g1 (g1:1) runs Cellar old
          an upgraded node is silent | n1:new n2:new:silent        | n2 (n2:1) is not up
          a node was never heard     | n1:new n2:unheard           | n2 (n2:1) is not up
          an old gateway has stopped | n1:new g1:old:silent        |
          an old node was replaced   | n1:new n2:old:lost          |
          """)
  void risesOnlyWhenEveryMemberCanFollow(String scenario, String members, String obstacle) {
    LevelChange change = new LevelChange(view(members, 0));
    if (obstacle == null) {
      assertThat(change.raiseTo(NEXT).level()).isEqualTo(NEXT);
      assertThat(change.raiseTo(NEXT).epoch()).isGreaterThan(change.view().catalog().epoch());
    } else {
      assertThatThrownBy(() -> change.raiseTo(NEXT)).hasMessageContaining(obstacle);
    }
    assertThat(change.warning().isPresent()).isEqualTo(obstacle == null);
  }

  @Test
  void neverFallsAndRepeatsChangeNothing() {
    ClusterView before = view("n1:new", 0);
    LevelChange raised = new LevelChange(before.with(new LevelChange(before).raiseTo(NEXT)));

    assertThat(raised.raiseTo(NEXT)).isSameAs(raised.view().catalog());
    assertThat(raised.warning()).isEmpty();
    assertThatThrownBy(() -> raised.raiseTo(LEVEL)).hasMessageContaining("never falls");
    assertThatThrownBy(() -> raised.raiseTo(NEXT + 1)).hasMessageContaining("runs Cellar new");
  }

  @Test
  void aNewOrchestratorFirstListensForGateways() {
    assertThatThrownBy(() -> new LevelChange(view("n1:new", NOW - 1)).raiseTo(NEXT))
        .hasMessageContaining("just taken over");
  }

  @Test
  void aCatalogRebuiltFromAnOlderCopyLowersNoNodesLevel() {
    Rpc rpc = new Rpc("n1:1", (_, _, _, _, _) -> new CompletableFuture<>());
    ClusterDirectory directory =
        new ClusterDirectory(rpc, LevelChange.atLeast(FOUNDED, NEXT, NOW), null, () -> List.of());
    Catalog rebuilt = FOUNDED.edit().skipLostHistory().done();

    directory.accept(rebuilt);

    assertThat(directory.catalog().epoch()).isEqualTo(rebuilt.epoch());
    assertThat(directory.catalog().level()).isEqualTo(NEXT);
  }

  @Test
  void aBuildRefusesLevelsOnEitherSideOfItsRange() {
    Build build = new Build("3.0", 2, 3);
    assertThatThrownBy(() -> build.requireSupport(4))
        .hasMessage(
            "the cluster is at feature level 4, but Cellar 3.0 supports levels 2 to 3; install a later version");
    assertThatThrownBy(() -> build.requireSupport(1)).hasMessageContaining("an earlier version");
  }

  /** Each member is its id, its build and its state. A gateway's id begins with g. */
  private static ClusterView view(String members, long listeningSince) {
    CatalogEditor edit = FOUNDED.edit();
    Map<String, ClusterView.Heard> heard = new HashMap<>();
    for (String member : members.split(" ", -1)) {
      String id = member.substring(0, 2);
      boolean gateway = id.startsWith("g");
      if (!gateway) {
        Node node = Node.spare(id, id + ":1", "", "");
        edit.put(member.endsWith("lost") ? node.withStanding(Node.Standing.LOST) : node);
      }
      Build build =
          member.contains("new") ? new Build("new", LEVEL, NEXT) : new Build("old", LEVEL, LEVEL);
      NodeReport report =
          new NodeReport(id, id + ":1", gateway, "", build, 0, null, false, 0, 0, List.of());
      if (!member.endsWith("unheard")) {
        heard.put(id, new ClusterView.Heard(report, member.endsWith("silent") ? 0 : NOW));
      }
    }
    return new ClusterView(edit.done(), heard, listeningSince, NOW);
  }
}
