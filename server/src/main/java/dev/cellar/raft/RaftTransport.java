package dev.cellar.raft;

import dev.cellar.raft.RaftConnection.Frame;
import dev.cellar.raft.RaftConnection.Kind;
import dev.cellar.rpc.Peer;
import dev.cellar.rpc.Tls;
import dev.cellar.util.Loop;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Collection;
import javax.net.ssl.SSLContext;
import org.apache.ratis.RaftConfigKeys;
import org.apache.ratis.conf.Parameters;
import org.apache.ratis.conf.RaftProperties;
import org.apache.ratis.proto.RaftProtos.AppendEntriesReplyProto;
import org.apache.ratis.proto.RaftProtos.AppendEntriesRequestProto;
import org.apache.ratis.proto.RaftProtos.InstallSnapshotReplyProto;
import org.apache.ratis.proto.RaftProtos.InstallSnapshotRequestProto;
import org.apache.ratis.proto.RaftProtos.RaftRpcRequestProto;
import org.apache.ratis.proto.RaftProtos.RequestVoteReplyProto;
import org.apache.ratis.proto.RaftProtos.RequestVoteRequestProto;
import org.apache.ratis.proto.RaftProtos.StartLeaderElectionReplyProto;
import org.apache.ratis.proto.RaftProtos.StartLeaderElectionRequestProto;
import org.apache.ratis.protocol.RaftPeer;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.rpc.RpcFactory;
import org.apache.ratis.rpc.RpcType;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.RaftServerRpc;
import org.apache.ratis.server.ServerFactory;
import org.apache.ratis.server.leader.FollowerInfo;
import org.apache.ratis.server.leader.LeaderState;
import org.apache.ratis.server.leader.LogAppender;
import org.apache.ratis.thirdparty.com.google.protobuf.MessageLite;
import org.jspecify.annotations.Nullable;

/**
 * Carries Ratis's messages over blocking sockets: out through a {@link RaftDialer}, and in through
 * a {@link RaftListener}. Ratis's own transport, on gRPC, costs more than all the rest of a put.
 */
final class RaftTransport implements RaftServerRpc, ServerFactory {
  /** How long a peer may be silent in a call. A large entry can take seconds to sync. */
  static final long CALL_MILLIS = 10_000;

  private static final long SWEEP_MILLIS = 500;
  private static final String PARAMETER = "cellar.transport";

  /** Ratis makes one of these from its name, and asks it for the transport. */
  public static final class Type implements RpcType {
    @Override
    public String name() {
      return Type.class.getName();
    }

    @Override
    public RpcFactory newFactory(Parameters parameters) {
      return parameters.getNonNull(PARAMETER, RaftTransport.class);
    }
  }

  private final InetSocketAddress bind;
  private final String self;
  private final @Nullable SSLContext tls;
  private final PeerAddresses addresses;
  private final RaftListener.Handler inbox;
  private final RaftDialer dialer;
  private final Loop sweeper = new Loop("raft-timeouts", this::sweep);
  private volatile @Nullable RaftListener listener;

  /** It listens on the port after {@code bind}'s. With {@code tls} only members get through. */
  RaftTransport(
      Peer self,
      String bind,
      @Nullable Tls tls,
      PeerAddresses addresses,
      RaftListener.Handler inbox) {
    this.bind = new InetSocketAddress(Peer.host(bind), Peer.port(bind) + 1);
    this.self = self.toRatis().getAddress();
    this.tls = tls == null ? null : tls.context();
    this.addresses = addresses;
    this.inbox = inbox;
    dialer = new RaftDialer(this.self, this.tls, addresses);
  }

  /** Makes a server that is built from these use this transport. */
  void install(RaftProperties properties, Parameters parameters) {
    RaftConfigKeys.Rpc.setType(properties, getRpcType());
    parameters.put(PARAMETER, this, RaftTransport.class);
  }

  @Override
  public RpcType getRpcType() {
    return new Type();
  }

  @Override
  public RaftServerRpc newRaftServerRpc(RaftServer server) {
    return this;
  }

  @Override
  public LogAppender newLogAppender(
      RaftServer.Division member, LeaderState leader, FollowerInfo follower) {
    return new Replicator(member, leader, follower, this);
  }

  @Override
  public void start() throws IOException {
    listener = new RaftListener(bind, self, tls, inbox);
    sweeper.start();
  }

  @Override
  public InetSocketAddress getInetSocketAddress() {
    return bind;
  }

  @Override
  public void addRaftPeers(Collection<RaftPeer> peers) {
    addresses.configure(peers);
  }

  /** The dialer has already closed the connection of a call that failed. */
  @Override
  public void handleException(RaftPeerId peer, Exception failure, boolean reconnect) {}

  @Override
  public AppendEntriesReplyProto appendEntries(AppendEntriesRequestProto request)
      throws IOException {
    return appendEntries(request, CALL_MILLIS);
  }

  AppendEntriesReplyProto appendEntries(AppendEntriesRequestProto request, long patienceMillis)
      throws IOException {
    return call(request.getServerRequest(), Kind.APPEND, request, patienceMillis)
        .parse(AppendEntriesReplyProto.parser());
  }

  @Override
  public RequestVoteReplyProto requestVote(RequestVoteRequestProto request) throws IOException {
    return call(request.getServerRequest(), Kind.VOTE, request, CALL_MILLIS)
        .parse(RequestVoteReplyProto.parser());
  }

  @Override
  public InstallSnapshotReplyProto installSnapshot(InstallSnapshotRequestProto request)
      throws IOException {
    return call(request.getServerRequest(), Kind.SNAPSHOT, request, CALL_MILLIS)
        .parse(InstallSnapshotReplyProto.parser());
  }

  @Override
  public StartLeaderElectionReplyProto startLeaderElection(StartLeaderElectionRequestProto request)
      throws IOException {
    return call(request.getServerRequest(), Kind.ELECTION, request, CALL_MILLIS)
        .parse(StartLeaderElectionReplyProto.parser());
  }

  @Override
  public void close() {
    RaftListener open = listener;
    if (open != null) {
      open.close();
    }
    dialer.close();
    sweeper.close();
  }

  private Frame call(RaftRpcRequestProto header, Kind kind, MessageLite request, long patience)
      throws IOException {
    return dialer.call(RaftPeerId.valueOf(header.getReplyId()), kind, request, patience);
  }

  private long sweep() {
    dialer.sweep();
    RaftListener open = listener;
    if (open != null) {
      open.sweep();
    }
    return SWEEP_MILLIS;
  }
}
