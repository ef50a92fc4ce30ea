package dev.cellar.raft;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.error.ProblemException;
import dev.cellar.rpc.Message;
import dev.cellar.rpc.Peer;
import dev.cellar.rpc.Rpc;
import dev.cellar.util.Deadline;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.Comparator;
import java.util.List;

/**
 * Elects a successor at once when a leader's process has ended, which a refused connection proves.
 * That lets the election timeout be long enough for pauses and busy machines. Nothing's safety
 * rests on it: it only starts an ordinary election early.
 */
final class FastFailover {
  /** A leader is missed as soon as its connection ends, or else after this long. */
  static final long SILENT_MILLIS = 550;

  /** An ending process closes its sockets one by one, and the voters do not all see it at once. */
  static final long ENDING_MILLIS = 200;

  private static final int PROBE_MILLIS = 200;

  /** Asks a voter how well it would do in an election. */
  @JsonTypeName("AskStanding")
  record AskStanding() implements Message.Query<VoterState> {}

  /** A voter's last log entry, and whether its leader has gone quiet. */
  record VoterState(String node, long term, long index, boolean leaderSilent) {}

  private static final Comparator<VoterState> FITNESS =
      Comparator.comparingLong(VoterState::term)
          .thenComparingLong(VoterState::index)
          .thenComparing(VoterState::node);

  private FastFailover() {}

  /** Stands for election if the leader has ended, a majority misses it, and no voter is fitter. */
  static void consider(RaftMember member, Rpc rpc, GroupId group, List<String> others) {
    VoterState own = member.standing();
    if (!own.leaderSilent || member.leaderAddress().filter(FastFailover::refuses).isEmpty()) {
      return;
    }
    int missing = 1;
    for (String address : others) {
      try {
        VoterState other =
            rpc.call(address, group.scope(), new AskStanding(), Deadline.inMillis(PROBE_MILLIS));
        if (FITNESS.compare(other, own) > 0) {
          return;
        }
        missing += other.leaderSilent ? 1 : 0;
      } catch (ProblemException _) {
        // It will not vote either.
      }
    }
    if (missing > member.voters().size() / 2) {
      member.standForElection();
    }
  }

  private static boolean refuses(String address) {
    try (Socket socket = new Socket()) {
      socket.connect(new InetSocketAddress(Peer.host(address), Peer.port(address)), PROBE_MILLIS);
      return false;
    } catch (IOException e) {
      return e instanceof ConnectException;
    }
  }
}
