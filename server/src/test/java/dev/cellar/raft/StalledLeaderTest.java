package dev.cellar.raft;

import static dev.cellar.testing.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.testing.Folders;
import dev.cellar.testing.Ports;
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
            new RaftHost("c", self, self.address(), null, Folders.temporary("stalled"), rpc);
        Group group = host.open(rpc, new GroupId("s1", 1), new Counting(), () -> {})) {
      group.step(new Seat(Seat.Kind.FOUNDER, List.of(self), List.of()));
      Member member = group.member();
      eventually().until(member::leading);
      eventually().until(() -> member.leading() && !member.advancing());

      assertThatThrownBy(() -> group.changeVoters(List.of(self))).hasMessageContaining("majority");
    }
  }

  static final class Counting implements Machine {
    private volatile Applied applied = Applied.NOTHING;

    @Override
    public boolean apply(Entry entry) {
      applied = applied.after(entry);
      return true;
    }

    @Override
    public Applied applied() {
      return applied;
    }

    @Override
    public Applied durable() {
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
