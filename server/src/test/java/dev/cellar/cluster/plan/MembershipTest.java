package dev.cellar.cluster.plan;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeReport;
import dev.cellar.catalog.Shard;
import dev.cellar.catalog.Voters;
import dev.cellar.level.Build;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MembershipTest {
  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          a standby replaces a dead voter  | 3 | a b c:dead +d               | e     | s1=a,b,d e>s1
          a spare copies first             | 3 | a b c:dead                  | d     | d>s1
          a copy is waited for             | 3 | a b c:dead +d:copying       | ''    | ''
          a ready standby goes first       | 3 | a b c:dead +d:copying +e    | ''    | s1=a,b,e
          a suspect is waited for          | 3 | a b c:suspect +d            | ''    | ''
          a lost node is replaced at once  | 3 | a b c:lost +d               | ''    | s1=a,b,d
          maintenance holds a place        | 3 | a b c:dead:maintenance +d   | ''    | ''
          no successor, no removal         | 3 | a b c:dead                  | ''    | ''
          a minority is left alone         | 3 | a b:dead c:dead +d +e       | ''    | ''
          a standby is borrowed            | 3 | a b c:dead / d e f +g       | ''    | g>s1
          a last copy is not borrowed      | 3 | a b c:dead / d:dead e:dead f:dead +g | '' | ''
          nor is it let go while silent    | 3 | a b c / d:dead e:dead f:dead +g:dead | '' | ''
          nor drained while it pauses      | 3 | a b c / d:dead e:dead f:dead +g:draining:suspect | '' | ''
          its own shard has first claim    | 3 | a b c:dead / d e f:dead +g  | ''    | s2=d,e,g
          a second node only follows       | 3 | a +b                        | ''    | ''
          a third makes three voters       | 3 | a +b +c                     | ''    | s1=a,b,c
          a waiting second goes to repair  | 3 | a +b / d e f:dead           | ''    | b>s2
          two voters when asked for        | 2 | a +b                        | ''    | s1=a,b
          two that lost their third        | 3 | a b +c:suspect              | ''    | s1=a
          two that were asked for stay     | 3 | a b                         | ''    | ''
          a draining voter is replaced     | 3 | a b c:draining +d           | ''    | s1=a,b,d
          the dead go before the draining  | 3 | a b:draining c:dead +d      | ''    | s1=a,d,b
          a drained node is forgotten      | 3 | a b c +d:draining           | ''    | forget:d
          a dead standby becomes a spare   | 3 | a b c +d:dead               | e     | d>spare e>s1
          replication rises                | 5 | a b c +d +e                 | ''    | s1=a,b,c,d,e
          replication falls, leader stays  | 3 | a b c d e                   | ''    | s1=a,b,c
          the silent are removed first     | 1 | a b c:suspect               | ''    | s1=a,b
          the reserve comes before a shard | 3 | a b c                       | d e f | d>s1
          a whole group makes a shard      | 3 | a b c +d                    | e f g | form:e,f,g
          not while a voter may be dead    | 3 | a b c:suspect +d            | e f g | ''
          a better rack takes a place      | 3 | a@1 b@1 c@2 +d@3            | ''    | s1=a,c,d
          an equal rack does not           | 3 | a@1 b@1 c@2 +d@2            | ''    | ''
          zones come before racks          | 3 | a@1@x b@2@x c@3@x +d@1@y    | ''    | s1=a,b,d
          a recruit is chosen by rack      | 3 | a@1 b@2 c@3:dead            | d@1 e@3 | e>s1 d>s1
          """)
  void plansShards(String name, int replication, String shards, String spares, String expected) {
    Fleet fleet = Fleet.described(replication, shards, spares);
    assertThat(brief(fleet.plan())).isEqualTo(expected);
    fleet.settle();
  }

  @ParameterizedTest
  @CsvSource({
    "1, auto, 1, 1, 0", "2, auto, 1, 1, 1", "3, auto, 1, 3, 0", "4, auto, 1, 3, 1",
    "6, auto, 1, 3, 1", "7, auto, 2, 3, 1", "10, auto, 3, 3, 1", "6, 0, 2, 3, 0",
    "7, 2, 1, 3, 2", "12, 1/shard, 3, 3, 3", "11, 0.5/shard, 3, 3, 2"
  })
  void nodesJoinOneByOne(int nodes, String reserve, int shards, int voters, int standbys) {
    Catalog catalog = Fleet.of(nodes, reserve).catalog();
    assertThat(catalog.shards().values())
        .hasSize(shards)
        .allMatch(shard -> shard.voters().current().size() == voters);
    assertThat(catalog.voters().current()).hasSize(voters);
    assertThat(catalog.nodes().values().stream().filter(node -> node.shard() != null))
        .hasSize(shards * voters + standbys);
  }

  @Test
  void saysWhyNothingHappens() {
    assertThat(Fleet.of(8, "auto").explain()).containsExactly("2 more nodes make a third shard");
    assertThat(Fleet.of(1, "auto").explain())
        .containsExactly("s1 needs 2 more nodes to have 3 live voters");
    assertThat(Fleet.described(3, "a b:dead c:dead", "").explain())
        .anyMatch(line -> line.contains("cellar recover s1"));
  }

  @Test
  void aNewOrchestratorWaitsForHeartbeats() {
    Fleet fleet = Fleet.of(7, "auto");
    long now = fleet.model.now;
    Map<String, ClusterView.Heard> onlyItself = Map.of("n1", fleet.model.view().heard().get("n1"));
    assertThat(Planner.plan(new ClusterView(fleet.catalog(), onlyItself, now, now)))
        .singleElement()
        .isInstanceOf(Step.Hold.class);
  }

  @Test
  void aChangeIsUndoneWithoutDroppingAJoinerThatVotes() {
    Fleet fleet = Fleet.described(3, "a +b +c", "");
    fleet.round(1, () -> true);
    assertThat(fleet.model.configuration("s1")).containsExactly("a", "b");
    fleet.model.down.put("c", fleet.model.now - 5 * Fleet.SECOND);
    assertThat(brief(fleet.plan())).isEqualTo("s1=a,b");
    assertThat(fleet.settle().catalog().votersOf("s1").current()).containsExactly("a");
  }

  @Test
  void aStrayRaftConfigurationIsPutRight() {
    ClusterView view = Fleet.described(3, "a b c", "").model.view();
    Map<String, ClusterView.Heard> heard = new HashMap<>(view.heard());
    NodeReport.Replica stray =
        new NodeReport.Replica(
            "s1", 1, NodeReport.Role.LEADER, 1, 0, 0, List.of("a", "b", "c", "x"), Map.of());
    NodeReport report =
        new NodeReport(
            "a",
            "a",
            false,
            "",
            Build.CURRENT,
            view.catalog().epoch(),
            stray,
            true,
            0,
            0,
            List.of());
    heard.put("a", new ClusterView.Heard(report, view.now()));
    assertThat(brief(Planner.plan(new ClusterView(view.catalog(), heard, 0, view.now()))))
        .isEqualTo("s1=a,b,c");
  }

  @Test
  void aCatalogVoterIsReplacedBeforeItIsForgotten() {
    Fleet fleet = Fleet.of(4, "auto").change("n1", it -> it.withStanding(Node.Standing.DRAINING));
    Catalog catalog = fleet.settle().catalog();
    assertThat(catalog.nodes()).containsOnlyKeys("n2", "n3", "n4");
    assertThat(catalog.voters().current()).containsExactlyInAnyOrder("n2", "n3", "n4");
  }

  @Test
  void racksAreMendedByWayOfAnotherShard() {
    Fleet fleet = Fleet.described(3, "a@1 b@1 c@2 / d@2 e@3 f@4", "g@1").settle();
    for (Shard shard : fleet.catalog().shards().values()) {
      Voters voters = shard.voters();
      assertThat(voters.current().stream().map(id -> fleet.catalog().node(id).rack()))
          .doesNotHaveDuplicates();
    }
    assertThat(fleet.warnings()).isEmpty();
  }

  @Test
  void warnsOfWhatItCannotMend() {
    assertThat(Fleet.described(3, "a@1 b@1 c@2", "").settle().warnings())
        .containsOnly("no-rack-spread", "low-reserve");
    assertThat(Fleet.described(3, "a b:dead c:dead", "d").warnings())
        .contains("lost-majority", "under-replicated", "node-dead");
    assertThat(Fleet.of(7, "auto").warnings()).isEmpty();
  }

  @Test
  void statusAnswersWithNoLeaderAndNoHeartbeats() {
    Catalog catalog = Fleet.of(7, "auto").catalog();
    var status = StatusReport.of(new ClusterView(catalog, Map.of(), 0, 0), null);
    assertThat(status.healthy()).isFalse();
    assertThat(status.nodes()).hasSize(7);
    assertThat(status.warnings()).extracting(it -> it.code()).containsExactly("no-catalog-leader");
  }

  /** The steps for shards, without holds and without the catalog's own changes. */
  private static String brief(List<Step> steps) {
    return steps.stream()
        .map(step ->
            switch (step) {
              case Step.Assign it -> it.node() + ">" + (it.shard() == null ? "spare" : it.shard());
              case Step.ChangeVoters it when !it.group().equals(Catalog.GROUP) ->
                  it.group() + "=" + String.join(",", it.voters());
              case Step.FormShard it -> "form:" + String.join(",", it.nodes());
              case Step.Forget it -> "forget:" + it.node();
              default -> "";
            })
        .filter(text -> !text.isEmpty())
        .collect(joining(" "));
  }
}
