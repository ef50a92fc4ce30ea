package dev.cellar.acceptance;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.testkit.Operator;
import dev.cellar.testkit.ProcessCluster;
import dev.cellar.testkit.Workload;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(ProcessCluster.LogsOnFailure.class)
class RepairTest {
  @Test
  void aKilledVoterIsReplacedAndItsSuccessorVotes() {
    try (ProcessCluster cluster = new ProcessCluster()) {
      Operator operator = new Operator(cluster);
      cluster.add(4);
      cluster.awaitHealthy(1);
      operator.run("config", "set", "deadAfter", "3s");
      try (Workload workload = Workload.start(cluster, "load")) {
        List<String> voters = operator.voters("s1");
        String leader = cluster.leader();
        String follower =
            voters.stream().filter(it -> !it.equals(leader)).findFirst().orElseThrow();
        workload.awaitProgress();
        cluster.kill(follower);
        assertThat(cluster.awaitHealthy(1).at("/shards/0/voters").asInt()).isEqualTo(3);
        eventually().until(() -> !cluster.statusOf(follower).path("catalog").asBoolean());
        assertThat(cluster.statusOf(follower).path("state").asText()).isEqualTo("dead");

        // With one old voter left, only the newcomer's vote can elect a leader.
        String second = cluster.leader();
        operator.run("maintenance", second, "--for", "1h");
        cluster.kill(second);
        workload.awaitProgress();

        cluster.start(follower);
        eventually()
            .untilAsserted(() -> {
              assertThat(cluster.statusOf(second).path("state").asText()).isEqualTo("dead");
              assertThat(cluster.statusOf(follower).path("shard").asText()).isEqualTo("s1");
              assertThat(cluster.statusOf(follower).path("copying").asBoolean()).isFalse();
            });
        assertThat(operator.run("plan"))
            .contains("in maintenance")
            .doesNotContain("change the voters");
        assertThat(cluster.statusOf(follower).path("role").asText()).isEqualTo("standby");
        operator.run("maintenance", second, "--end");
        cluster.awaitHealthy(1);
        assertThat(operator.voters("s1")).contains(follower);
        workload.awaitProgress();
        assertThat(workload.finishAndVerify()).isEmpty();
      }
    }
  }
}
