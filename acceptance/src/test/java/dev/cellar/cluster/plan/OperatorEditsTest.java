package dev.cellar.cluster.plan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterSettings;
import dev.cellar.catalog.Node;
import dev.cellar.error.ProblemException;
import dev.cellar.testkit.Http;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OperatorEditsTest {
  @Test
  void anAddressThatTwoNodesAreListedAtNamesNeither() {
    Catalog catalog =
        Catalog.founded("c", "a:1", "", "").edit().put(Node.spare("n2", "a:1", "", "")).done();
    assertThatThrownBy(() -> OperatorEdits.node(catalog, "a:1")).hasMessageContaining("n1, n2");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          replication | 5                         | 5
          replication | "5"                       | 5
          replication | null                      | 3
          reserve     | 0                         | 0
          reserve     | 0.5                       | "0.5/shard"
          reserve     | "1/shard"                 | "1/shard"
          deadAfter   | "90s"                     | "90s"
          moveWindow  | "1:00 - 5:30 Asia/Tokyo"  | "01:00-05:30 Asia/Tokyo"
          moveWindow  | "off"                     | null
          moveRate    | "10MB"                    | "10MB/s"
          moveRate    | 1048576                   | "1MiB/s"
          failureRate | "2%"                      | 0.02
          failureRate | 0.0001                    | 0.0001
          replaceTime | "48h"                     | "2d"
          """)
  void aSettingReadsBackInAFormThatCanBeSetAgain(String name, String value, String shown) {
    ClusterSettings settings = SettingsJson.patched(ClusterSettings.DEFAULTS, patch(name, value));
    JsonNode json = SettingsJson.of(settings);
    assertThat(json.get(name)).isEqualTo(Http.parse(shown));
    assertThat(SettingsJson.patched(ClusterSettings.DEFAULTS, json)).isEqualTo(settings);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          replicas    | 3
          replication | 0
          replication | 8
          replication | 2.5
          replication | [3]
          reserve     | -1
          reserve     | "lots"
          deadAfter   | 300
          deadAfter   | "0s"
          moveWindow  | "nights"
          moveRate    | 0
          moveRate    | "fast"
          failureRate | 5
          failureRate | "NaN"
          replaceTime | true
          """)
  void aBadSettingIsRefusedByName(String name, String value) {
    assertThatThrownBy(() -> SettingsJson.patched(ClusterSettings.DEFAULTS, patch(name, value)))
        .isInstanceOf(ProblemException.class)
        .hasMessageContaining(name);
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          a voter with a successor         | a b c +d            | c | true
          a voter without one              | a b c               | c | false
          the successor is spoken for      | a b:draining c +d   | c | false
          the successor is silent          | a b c +d:suspect    | c | false
          a standby                        | a b c +d            | d | true
          a standby that repair needs      | a b c:dead +d       | d | false
          a dead voter, which harms no one | a b c:dead          | c | true
          the only node                    | a                   | a | false
          """)
  void aDrainMustNotBreakReplication(String name, String shard, String node, boolean allowed) {
    ClusterView view = Fleet.described(3, shard, "").model.view();
    if (allowed) {
      Catalog draining = OperatorEdits.drainNode(view, node);
      assertThat(draining.node(node).standing()).isEqualTo(Node.Standing.DRAINING);
      assertThat(OperatorEdits.keepNode(view.with(draining), node).nodes())
          .isEqualTo(view.catalog().nodes());
    } else {
      assertThatThrownBy(() -> OperatorEdits.drainNode(view, node))
          .hasMessageContaining("would break replication");
    }
  }

  @Test
  void aDrainedShardLeavesWithItsVoters() {
    Fleet fleet = Fleet.of(7, "auto").create("d", 8, i -> 1 << 20);
    fleet.model.catalog = OperatorEdits.drainShard(fleet.model.view(), "s1");
    assertThatThrownBy(() -> OperatorEdits.drainShard(fleet.model.view(), "s2"))
        .hasMessageContaining("no other working shard");
    assertThat(fleet.settle().catalog().nodes()).containsOnlyKeys("n4", "n5", "n6", "n7");
    assertThat(fleet.bytes()).containsOnlyKeys("s2");
    assertThat(fleet.warnings()).isEmpty();
  }

  private static JsonNode patch(String name, String value) {
    return Http.parse("{\"" + name + "\":" + value + "}");
  }
}
