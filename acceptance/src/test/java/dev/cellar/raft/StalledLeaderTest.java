package dev.cellar.raft;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.rpc.Peer;
import dev.cellar.rpc.Rpc;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Ports;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A leader that commits nothing must not report on, or change, its group's membership. */
class StalledLeaderTest {
  @Test
  void refusesToChangeTheVoters() {
    Peer self = new Peer("n1", Ports.address());
    Rpc rpc =
        new Rpc(
            self.address(),
            (_, _, _, _, _) -> {
              throw new AssertionError("a lone voter calls nobody");
            });
    try (RaftHost host =
            new RaftHost(
                "c", self, self.address(), null, Folders.temporary("stalled"), rpc, 1 << 20);
        GroupReplica group = host.open(rpc, new GroupId("s1", 1), new Counting(), () -> {})) {
      group.step(new GroupAssignment(GroupAssignment.Kind.FOUNDER, List.of(self), List.of()));
      RaftMember member = group.member();
      eventually().until(member::leading);
      eventually().until(() -> member.leading() && !member.advancing());

      assertThatThrownBy(() -> group.changeVoters(List.of(self))).hasMessageContaining("majority");
    }
  }

  static final class Counting implements ReplicatedState {
    private volatile AppliedIndex applied = AppliedIndex.NOTHING;

    @Override
    public boolean apply(LogEntry entry) {
      applied = applied.after(entry);
      return true;
    }

    @Override
    public AppliedIndex applied() {
      return applied;
    }

    @Override
    public AppliedIndex durable() {
      return applied;
    }

    @Override
    public void flush() {}

    @Override
    public void copyFrom(String address) {
      throw new AssertionError("a lone voter copies from nobody");
    }
  }
}
