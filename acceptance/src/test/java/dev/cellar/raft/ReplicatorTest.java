package dev.cellar.raft;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.error.ProblemException;
import dev.cellar.raft.RaftConnection.Frame;
import dev.cellar.raft.RaftConnection.Kind;
import dev.cellar.rpc.Peer;
import dev.cellar.rpc.Rpc;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Ports;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.ratis.proto.RaftProtos.AppendEntriesReplyProto;
import org.apache.ratis.proto.RaftProtos.AppendEntriesRequestProto;
import org.apache.ratis.proto.RaftProtos.RaftGroupIdProto;
import org.apache.ratis.proto.RaftProtos.RaftRpcReplyProto;
import org.apache.ratis.proto.RaftProtos.RaftRpcRequestProto;
import org.apache.ratis.proto.RaftProtos.RequestVoteReplyProto;
import org.apache.ratis.proto.RaftProtos.RequestVoteRequestProto;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.thirdparty.com.google.protobuf.ByteString;
import org.apache.ratis.thirdparty.com.google.protobuf.MessageLite;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** A real leader, whose only follower is this test. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ReplicatorTest implements RaftListener.Handler {
  private static final GroupId GROUP = new GroupId("s1", 1);
  private static final Duration MINUTE = Duration.ofMinutes(1);

  private final Peer leader = new Peer("n1", Ports.address());
  private final Peer follower = new Peer("n2", Ports.address());
  private final String followersPort = follower.toRatis().getAddress();
  private final StalledLeaderTest.Counting machine = new StalledLeaderTest.Counting();
  private final Queue<AppendEntriesRequestProto> empty = new ConcurrentLinkedQueue<>();
  private volatile CompletableFuture<Boolean> disk = CompletableFuture.completedFuture(true);
  private RaftListener listener;
  private RaftHost host;
  private GroupReplica group;

  @BeforeAll
  void start() throws IOException {
    var port = new InetSocketAddress(Peer.host(followersPort), Peer.port(followersPort));
    listener = new RaftListener(port, followersPort, null, this);
    Rpc rpc =
        new Rpc(
            leader.address(),
            (_, _, _, _, _) ->
                CompletableFuture.failedFuture(
                    ProblemException.unavailable("only Raft is served")));
    host =
        new RaftHost("c", leader, leader.address(), null, Folders.temporary("led"), rpc, 1 << 20);
    host.addresses().update(List.of(leader, follower));
    group = host.open(rpc, GROUP, machine, () -> {});
    group.step(
        new GroupAssignment(GroupAssignment.Kind.FOUNDER, List.of(leader, follower), List.of()));
    eventually().until(group.member()::leading);
  }

  @AfterAll
  void stop() {
    disk.complete(true);
    group.close();
    host.close();
    listener.close();
  }

  @Override
  public MessageLite answer(Frame frame, String sender) throws IOException {
    if (frame.kind() == Kind.VOTE) {
      return RequestVoteReplyProto.newBuilder()
          .setServerReply(
              RaftRpcReplyProto.newBuilder()
                  .setReplyId(ByteString.copyFromUtf8(follower.id()))
                  .setSuccess(true))
          .build();
    }
    AppendEntriesRequestProto append = frame.parse(AppendEntriesRequestProto.parser());
    if (append.getEntriesCount() == 0) {
      empty.add(append);
    } else {
      disk.join();
    }
    return AppendEntriesReplyProto.newBuilder()
        .setResult(AppendEntriesReplyProto.AppendResult.SUCCESS)
        .build();
  }

  @Override
  public void hungUp(String sender) {}

  @Test
  void keepAlivesCommitNothingWhileTheLargestEntryWaitsForASlowDisk() {
    disk = new CompletableFuture<>();
    empty.clear();
    CompletableFuture<Boolean> commit =
        group.member().propose(Bytes.wrap(new byte[RaftMember.MAX_ENTRY_BYTES - 100]));

    eventually().until(() -> keepAlives().size() >= 2);
    assertThat(keepAlives()).allMatch(keepAlive -> keepAlive.getLeaderCommit() < 0);
    assertThat(commit).isNotDone();

    disk.complete(true);
    assertThat(commit).succeedsWithin(MINUTE).isEqualTo(true);
  }

  @Test
  void theFollowerHearsOfTheLastCommitWithNoFurtherEntry() {
    assertThat(group.member().propose(Bytes.utf8("x"))).succeedsWithin(MINUTE).isEqualTo(true);
    long index = machine.applied().index();
    eventually().until(() -> empty.stream().anyMatch(it -> it.getLeaderCommit() == index));
  }

  @Test
  void aMemberAnswersOnlyInItsOwnNameAndGroupAndToAPresentAddress() throws IOException {
    assertThat(askForVote("n1", GROUP, followersPort).getTerm()).isPositive();
    assertThatThrownBy(() -> askForVote("n3", GROUP, followersPort))
        .hasMessageContaining("this is n1");
    assertThatThrownBy(() -> askForVote("n1", new GroupId("s1", 2), followersPort))
        .hasMessageContaining("no member");
    assertThatThrownBy(() -> askForVote("n1", GROUP, "former:1")).hasMessageContaining("moved");
  }

  private List<AppendEntriesRequestProto> keepAlives() {
    return empty.stream().filter(append -> !append.hasPreviousLog()).toList();
  }

  private RequestVoteReplyProto askForVote(String addressee, GroupId id, String sender)
      throws IOException {
    var header =
        RaftRpcRequestProto.newBuilder()
            .setRequestorId(ByteString.copyFromUtf8(follower.id()))
            .setReplyId(ByteString.copyFromUtf8(addressee))
            .setRaftGroupId(RaftGroupIdProto.newBuilder().setId(id.inCluster("c").toByteString()));
    var request =
        RequestVoteRequestProto.newBuilder().setServerRequest(header).setPreVote(true).build();
    try (RaftDialer dialer = new RaftDialer(sender, null, host.addresses())) {
      return dialer
          .call(RaftPeerId.valueOf(leader.id()), Kind.VOTE, request, MINUTE.toMillis())
          .parse(RequestVoteReplyProto.parser());
    }
  }
}
