package dev.cellar.raft;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.error.ProblemException;
import dev.cellar.rpc.Peer;
import dev.cellar.rpc.Rpc;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Ports;
import dev.cellar.util.Bytes;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** A node that was cut off while a copy of it started elsewhere must not count on its peers. */
class FormerAddressTest {
  private final List<Peer> peers =
      List.of(new Peer("n1", Ports.address()), new Peer("n2", Ports.address()));

  @Test
  void aFollowerThatHasHeardOfItsLeadersMoveTakesNothingFromTheFormerAddress() {
    try (Voter first = voter(peers.getFirst());
        Voter second = voter(peers.getLast())) {
      eventually().until(() -> first.commits() || second.commits());
      Voter leader = first.group.member().leading() ? first : second;
      Voter follower = leader.equals(first) ? second : first;

      follower.host.addresses().update(List.of(new Peer(leader.host.self().id(), Ports.address())));
      assertThat(leader.propose()).succeedsWithin(Duration.ofMinutes(1)).isEqualTo(false);

      follower.host.addresses().update(peers);
      eventually().until(() -> first.commits() || second.commits());
    }
  }

  private Voter voter(Peer self) {
    Rpc rpc =
        new Rpc(
            self.address(),
            (_, _, _, _, _) ->
                CompletableFuture.failedFuture(
                    ProblemException.unavailable("only Raft is served")));
    RaftHost host =
        new RaftHost("c", self, self.address(), null, Folders.temporary("former"), rpc, 1 << 20);
    host.addresses().update(peers);
    GroupReplica group =
        host.open(rpc, new GroupId("s1", 1), new StalledLeaderTest.Counting(), () -> {});
    group.step(new GroupAssignment(GroupAssignment.Kind.FOUNDER, peers, List.of()));
    return new Voter(host, group);
  }

  private record Voter(RaftHost host, GroupReplica group) implements AutoCloseable {
    CompletableFuture<Boolean> propose() {
      return group.member().propose(Bytes.utf8("x"));
    }

    boolean commits() {
      return group.member().leading() && propose().join();
    }

    @Override
    public void close() {
      group.close();
      host.close();
    }
  }
}
