package dev.cellar.raft;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.catalog.Voters;
import dev.cellar.error.ProblemException;
import dev.cellar.node.Insides;
import dev.cellar.rpc.Peer;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.testkit.Ports;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A change of voters must end, and leave the group working, when the newcomer never answers. */
class AbsentNewcomerTest {
  @Test
  void aBusyLeaderGivesUpOnIt() {
    try (LocalCluster cluster = LocalCluster.unreplicated(1)) {
      String address = cluster.addresses().getFirst();
      RaftMember member = Insides.member(cluster.node(address));
      Peer self = new Peer("n1", address);
      eventually().until(member::leading);

      assertThatThrownBy(() -> member.changeVoters(List.of(self, new Peer("n9", Ports.address()))))
          .hasMessageContaining("did not complete");

      eventually()
          .ignoreException(ProblemException.class)
          .until(() -> member.changeVoters(List.of(self)));
      cluster.create("d", "{}");
    }
  }

  @Test
  void oneThatWasGivenUpKeepsItsSeatUntilTheChangeSettles() {
    Voters amended =
        Voters.foundedBy(List.of("a"))
            .changingTo(List.of("a", "b", "c"))
            .changingTo(List.of("a", "c"))
            .changingTo(List.of("a"));
    assertThat(amended.all()).containsExactlyInAnyOrder("a", "b", "c");
    assertThat(amended.includes("b")).isTrue();
    assertThat(amended.settled().all()).containsExactly("a");
  }
}
