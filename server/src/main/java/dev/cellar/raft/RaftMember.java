package dev.cellar.raft;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.rpc.Peer;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.io.IOException;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.proto.RaftProtos.RaftGroupIdProto;
import org.apache.ratis.proto.RaftProtos.RaftRpcRequestProto;
import org.apache.ratis.proto.RaftProtos.ServerRpcProto;
import org.apache.ratis.proto.RaftProtos.StartLeaderElectionRequestProto;
import org.apache.ratis.protocol.ClientId;
import org.apache.ratis.protocol.GroupManagementRequest;
import org.apache.ratis.protocol.RaftClientAsynchronousProtocol;
import org.apache.ratis.protocol.RaftClientReply;
import org.apache.ratis.protocol.RaftClientRequest;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.protocol.RaftPeer;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.protocol.SetConfigurationRequest;
import org.apache.ratis.protocol.TransferLeadershipRequest;
import org.apache.ratis.server.DivisionInfo;
import org.apache.ratis.server.RaftConfiguration;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.server.raftlog.segmented.LogWorkerWaker;
import org.apache.ratis.server.raftlog.segmented.SegmentedRaftLog;
import org.apache.ratis.thirdparty.com.google.protobuf.UnsafeByteOperations;
import org.apache.ratis.util.AwaitToRun;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** This node's running vote in one Raft group. */
public final class RaftMember implements ReplicatedLog.Member {
  /** Ratis's leader steps down over a larger entry. It fits the largest body and a full batch. */
  public static final int MAX_ENTRY_BYTES = 20 << 20;

  private static final Logger LOG = LoggerFactory.getLogger(RaftMember.class);

  private static final long CHANGE_MILLIS = 8000;

  private final RaftServer server;
  private final RaftServer.Division division;
  private final DivisionInfo info;
  private final RaftGroupId group;
  private final StateMachineAdapter adapter;
  private final MemberInbox inbox;
  private final PeerAddresses addresses;
  private final ClientId client = ClientId.randomId();
  private final AtomicLong calls = new AtomicLong();

  RaftMember(
      RaftServer server,
      RaftServer.Division division,
      StateMachineAdapter adapter,
      MemberInbox inbox,
      PeerAddresses addresses) {
    this.inbox = inbox;
    this.addresses = addresses;
    this.server = server;
    this.division = division;
    this.adapter = adapter;
    info = division.getInfo();
    group = division.getMemberId().getGroupId();
  }

  @Override
  public long term() {
    return info.getCurrentTerm();
  }

  @Override
  public boolean leading() {
    return info.isLeaderReady() && info.isAlive();
  }

  @Override
  public @Nullable String leader() {
    RaftPeerId leader = info.getLeaderId();
    return leader == null ? null : leader.toString();
  }

  @Override
  public List<String> voters() {
    return division.getRaftConf().getCurrentPeers().stream()
        .map(peer -> peer.getId().toString())
        .sorted()
        .toList();
  }

  /**
   * The same as {@link #proposeOnThisThread}, by a thread of Ratis's, so any thread may call it.
   */
  public CompletableFuture<Boolean> propose(Bytes data) {
    return submit(server, data);
  }

  @Override
  public CompletableFuture<Boolean> proposeOnThisThread(Bytes data) {
    return submit((RaftClientAsynchronousProtocol) division, data);
  }

  private CompletableFuture<Boolean> submit(RaftClientAsynchronousProtocol receiver, Bytes data) {
    RaftClientRequest request =
        RaftClientRequest.newBuilder()
            .setClientId(client)
            .setServerId(server.getId())
            .setGroupId(group)
            .setCallId(calls.incrementAndGet())
            .setMessage(
                org.apache.ratis.protocol.Message.valueOf(
                    UnsafeByteOperations.unsafeWrap(data.array())))
            .setType(RaftClientRequest.writeRequestType())
            .build();
    try {
      return receiver
          .submitClientRequestAsync(request)
          .handle((reply, error) ->
              error == null && reply.isSuccess() && !reply.getMessage().getContent().isEmpty());
    } catch (IOException | RuntimeException e) {
      return CompletableFuture.completedFuture(false);
    }
  }

  /**
   * Takes one step towards a membership, adding before removing, and returns whether that
   * membership is committed. A leader that must go hands over first.
   */
  boolean changeVoters(List<Peer> target) {
    RaftConfiguration configuration = division.getRaftConf();
    if (!leading()) {
      throw new ProblemException(ErrorCode.NOT_LEADER, server.getId() + " does not lead");
    }
    if (!configuration.getPreviousPeers().isEmpty()
        || division.getRaftLog().getLastCommittedIndex() < configuration.getLogEntryIndex()) {
      return false;
    }
    List<RaftPeer> current = List.copyOf(configuration.getCurrentPeers());
    List<RaftPeer> wanted = target.stream().map(Peer::toRatis).toList();
    List<RaftPeer> next = new ArrayList<>(current);
    Optional<RaftPeer> missing =
        wanted.stream().filter(peer -> !current.contains(peer)).findFirst();
    Optional<RaftPeer> surplus =
        current.stream()
            .filter(peer -> !wanted.contains(peer) && !peer.getId().equals(server.getId()))
            .findFirst();
    if (missing.isPresent()) {
      next.add(missing.get());
    } else if (surplus.isPresent()) {
      next.remove(surplus.get());
    } else if (current.size() > wanted.size()) {
      handOver();
      return false;
    }
    // With nothing to change this still fails while an earlier addition is being staged.
    var change =
        SetConfigurationRequest.Arguments.newBuilder()
            .setMode(SetConfigurationRequest.Mode.COMPARE_AND_SET)
            .setServersInCurrentConf(current)
            .setListenersInCurrentConf(List.of())
            .setServersInNewConf(next)
            .build();
    try {
      RaftClientReply reply =
          awaitChange(
              server.setConfigurationAsync(
                  new SetConfigurationRequest(
                      client, server.getId(), group, calls.incrementAndGet(), change)));
      return reply.isSuccess() && next.size() == wanted.size() && next.containsAll(wanted);
    } catch (IOException e) {
      throw ProblemException.unavailable("the voters could not be changed: " + e.getMessage());
    }
  }

  /**
   * Ratis gives up on a silent newcomer only when its leader is idle, which ours never is, and
   * refuses every other change meanwhile. Stepping down ends the attempt.
   */
  private RaftClientReply awaitChange(CompletableFuture<RaftClientReply> change)
      throws IOException {
    CompletableFuture<Optional<RaftClientReply>> ended =
        change.handle((reply, _) -> Optional.ofNullable(reply));
    Optional<Optional<RaftClientReply>> outcome = Deadline.inMillis(CHANGE_MILLIS).await(ended);
    if (outcome.isEmpty()) {
      transferTo(null);
    }
    return outcome
        .flatMap(reply -> reply)
        .orElseThrow(() -> new IOException("Raft did not complete the change"));
  }

  /** Passes leadership to the follower that answered last, if it leads and has one. */
  @Override
  public void handOver() {
    List<String> voters = voters();
    Optional<RaftPeerId> successor =
        info.getRoleInfoProto().getLeaderInfo().getFollowerInfoList().stream()
            .filter(follower ->
                follower.getLastRpcElapsedTimeMs() < 1000
                    && voters.contains(follower.getId().getId().toStringUtf8()))
            .min(Comparator.comparingLong(ServerRpcProto::getLastRpcElapsedTimeMs))
            .map(follower -> RaftPeerId.valueOf(follower.getId().getId()));
    if (successor.isPresent()) {
      try {
        RaftClientReply reply = transferTo(successor.get());
        if (!reply.isSuccess()) {
          throw reply.getException();
        }
        LOG.info("handed leadership over to {}", successor.get());
      } catch (IOException e) {
        LOG.info(
            "could not hand over to {}, so an election follows: {}",
            successor.get(),
            e.getMessage());
      }
    }
  }

  FastFailover.VoterState standing() {
    TermIndex last = lastEntry();
    long silence =
        info.getRoleInfoProto().getFollowerInfo().getLeaderInfo().getLastRpcElapsedTimeMs();
    return new FastFailover.VoterState(
        server.getId().toString(),
        last.getTerm(),
        last.getIndex(),
        silence > FastFailover.SILENT_MILLIS || (inbox.hangUp() != null && info.isFollower()));
  }

  /** Whether a connection from its leader has ended so lately that the leader may be ending. */
  boolean leaderJustHungUp() {
    Deadline hangUp = inbox.hangUp();
    return hangUp != null && hangUp.millisLeft() > -FastFailover.ENDING_MILLIS;
  }

  /** The Raft address of the node that it believes to lead. */
  Optional<String> leaderAddress() {
    return Optional.ofNullable(info.getLeaderId()).map(addresses::locate);
  }

  /** Ratis starts an election early only when the leader asks, so this asks in its name. */
  void standForElection() {
    RaftPeerId leader = info.getLeaderId();
    if (leader == null) {
      return;
    }
    var header =
        RaftRpcRequestProto.newBuilder()
            .setRequestorId(leader.toByteString())
            .setReplyId(server.getId().toByteString())
            .setRaftGroupId(RaftGroupIdProto.newBuilder().setId(group.toByteString()));
    try {
      server.startLeaderElection(
          StartLeaderElectionRequestProto.newBuilder()
              .setServerRequest(header)
              .setLeaderLastEntry(lastEntry().toProto())
              .build());
    } catch (IOException e) {
      LOG.debug("the election waits for its timeout: {}", e.getMessage());
    }
  }

  /** With no successor it only steps down. */
  private RaftClientReply transferTo(@Nullable RaftPeerId successor) throws IOException {
    return server.transferLeadership(
        new TransferLeadershipRequest(
            client, server.getId(), group, calls.incrementAndGet(), successor, 2000));
  }

  private TermIndex lastEntry() {
    return Objects.requireNonNullElse(
        division.getRaftLog().getLastEntryTermIndex(), adapter.getLastAppliedTermIndex());
  }

  /** Why it must be restarted, if it must. */
  @Nullable String failure() {
    return adapter.failure() == null && !info.isAlive()
        ? "Ratis closed the member"
        : adapter.failure();
  }

  boolean behind() {
    return adapter.behind();
  }

  boolean advancing() {
    return adapter.advancing();
  }

  /** A committed entry, or null if it has been purged. */
  @Nullable LogEntry read(long index) {
    try {
      LogEntryProto entry = division.getRaftLog().get(index);
      return entry == null ? null : LogEntry.of(entry);
    } catch (IOException | IllegalStateException e) {
      throw ProblemException.unavailable("cannot read the Raft log: " + e.getMessage());
    }
  }

  void stop() {
    stopCacheEviction();
    try (var _ = new LogWorkerWaker(division.getRaftLog())) {
      server.groupManagement(
          GroupManagementRequest.newRemove(
              client, server.getId(), calls.incrementAndGet(), group, false, false));
    } catch (IOException e) {
      LOG.warn("could not stop a Raft member: {}", e.getMessage());
    }
  }

  /**
   * Ratis closes a log by joining this thread under the log's write lock, and so hangs for good if
   * the thread is waiting for that lock, as it is just after a change of term.
   */
  private void stopCacheEviction() {
    try {
      Field eviction = SegmentedRaftLog.class.getDeclaredField("cacheEviction");
      eviction.setAccessible(true);
      ((AwaitToRun) eviction.get(division.getRaftLog())).close();
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("this version of Ratis keeps its log differently", e);
    }
  }
}
