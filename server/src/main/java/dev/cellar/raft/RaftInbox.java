package dev.cellar.raft;

import dev.cellar.raft.RaftConnection.Frame;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.ratis.proto.RaftProtos.AppendEntriesRequestProto;
import org.apache.ratis.proto.RaftProtos.InstallSnapshotRequestProto;
import org.apache.ratis.proto.RaftProtos.RaftRpcRequestProto;
import org.apache.ratis.proto.RaftProtos.RequestVoteRequestProto;
import org.apache.ratis.proto.RaftProtos.StartLeaderElectionRequestProto;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.thirdparty.com.google.protobuf.ByteString;
import org.apache.ratis.thirdparty.com.google.protobuf.MessageLite;

/**
 * Passes other nodes' requests to this node's members, after checks that Ratis does not make. It
 * refuses:
 *
 * <ul>
 *   <li>one for another peer id, or a new node at a lost node's address would acknowledge entries
 *       and vote in the lost node's name;
 *   <li>one for a member that is still starting, which Ratis would act on before it has read its
 *       vote;
 *   <li>one from a sender that has since been started at another address.
 * </ul>
 */
final class RaftInbox implements RaftListener.Handler {
  private final RaftPeerId self;
  private final PeerAddresses addresses;
  private final Map<ByteString, MemberInbox> members = new ConcurrentHashMap<>();

  RaftInbox(RaftPeerId self, PeerAddresses addresses) {
    this.self = self;
    this.addresses = addresses;
  }

  /** The member must have finished starting. */
  void open(RaftGroupId group, MemberInbox member) {
    members.put(group.toByteString(), member);
  }

  void close(RaftGroupId group) {
    members.remove(group.toByteString());
  }

  @Override
  public MessageLite answer(Frame frame, String sender) throws IOException {
    return switch (frame.kind()) {
      case APPEND -> {
        var request = frame.parse(AppendEntriesRequestProto.parser());
        yield addressee(request.getServerRequest(), sender).append(request);
      }
      case VOTE -> {
        var request = frame.parse(RequestVoteRequestProto.parser());
        yield addressee(request.getServerRequest(), sender).ratis().requestVote(request);
      }
      case SNAPSHOT -> {
        var request = frame.parse(InstallSnapshotRequestProto.parser());
        yield addressee(request.getServerRequest(), sender).ratis().installSnapshot(request);
      }
      case ELECTION -> {
        var request = frame.parse(StartLeaderElectionRequestProto.parser());
        yield addressee(request.getServerRequest(), sender).ratis().startLeaderElection(request);
      }
      case REPLY, REFUSAL -> throw new IOException("that is not a request");
    };
  }

  @Override
  public void hungUp(String sender) {
    for (MemberInbox member : members.values()) {
      RaftPeerId leader = member.leader();
      if (leader != null && sender.equals(addresses.locate(leader))) {
        member.leaderHungUp();
      }
    }
  }

  private MemberInbox addressee(RaftRpcRequestProto header, String sender) throws IOException {
    if (!header.getReplyId().equals(self.toByteString())) {
      throw new IOException("this is " + self);
    }
    if (!addresses.isPresent(RaftPeerId.valueOf(header.getRequestorId()), sender)) {
      throw new IOException("the sender has moved from " + sender);
    }
    MemberInbox member = members.get(header.getRaftGroupId().getId());
    if (member == null) {
      throw new IOException(self + " runs no member of that group");
    }
    return member;
  }
}
