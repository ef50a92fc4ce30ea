package dev.cellar.raft;

import java.util.Set;
import java.util.function.Supplier;
import org.apache.ratis.proto.RaftProtos.AppendEntriesRequestProto;
import org.apache.ratis.proto.RaftProtos.InstallSnapshotRequestProto;
import org.apache.ratis.proto.RaftProtos.RaftRpcRequestProto;
import org.apache.ratis.proto.RaftProtos.RequestVoteRequestProto;
import org.apache.ratis.proto.RaftProtos.StartLeaderElectionRequestProto;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.thirdparty.io.grpc.ForwardingServerCallListener.SimpleForwardingServerCallListener;
import org.apache.ratis.thirdparty.io.grpc.Metadata;
import org.apache.ratis.thirdparty.io.grpc.ServerCall;
import org.apache.ratis.thirdparty.io.grpc.ServerCallHandler;
import org.apache.ratis.thirdparty.io.grpc.ServerInterceptor;
import org.apache.ratis.thirdparty.io.grpc.Status;
import org.jspecify.annotations.Nullable;

/**
 * Refuses Raft messages that are meant for another peer id. Ratis does not look, so a new node at a
 * lost node's address would otherwise acknowledge entries and vote in the lost node's name. It also
 * refuses Ratis's client and admin services, which Cellar calls only from within the process, and
 * messages for a member that is still starting, which Ratis would act on before it has read its
 * vote. And it refuses a sender that has since been started at another address.
 */
record AddresseeCheck(String peerId, Set<RaftGroupId> started, Supplier<PeerAddresses> addresses)
    implements ServerInterceptor {
  @Override
  public <Q, R> ServerCall.Listener<Q> interceptCall(
      ServerCall<Q, R> call, Metadata headers, ServerCallHandler<Q, R> next) {
    return new SimpleForwardingServerCallListener<>(next.startCall(call, headers)) {
      private boolean refused;

      @Override
      public void onMessage(Q message) {
        if (refused) {
          return;
        }
        if (isMine(message, headers)) {
          super.onMessage(message);
        } else {
          refused = true;
          call.close(Status.UNAVAILABLE.withDescription("this is " + peerId), new Metadata());
        }
      }

      @Override
      public void onHalfClose() {
        if (!refused) {
          super.onHalfClose();
        }
      }
    };
  }

  private boolean isMine(@Nullable Object message, Metadata headers) {
    RaftRpcRequestProto header =
        switch (message) {
          case AppendEntriesRequestProto append -> append.getServerRequest();
          case RequestVoteRequestProto vote -> vote.getServerRequest();
          case InstallSnapshotRequestProto install -> install.getServerRequest();
          case StartLeaderElectionRequestProto election -> election.getServerRequest();
          case null, default -> RaftRpcRequestProto.getDefaultInstance();
        };
    return header.getReplyId().toStringUtf8().equals(peerId)
        && started.contains(RaftGroupId.valueOf(header.getRaftGroupId().getId()))
        && addresses
            .get()
            .isPresent(
                RaftPeerId.valueOf(header.getRequestorId()), headers.get(PeerAddresses.SENDER));
  }
}
