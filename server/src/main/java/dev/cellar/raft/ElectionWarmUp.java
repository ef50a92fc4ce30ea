package dev.cellar.raft;

import java.util.Date;
import java.util.List;

/** Loads the classes that Ratis would first need in an election, while writes wait. */
public final class ElectionWarmUp {
  private static final List<String> CLASSES =
      List.of(
          "server.impl.LeaderElection",
          "server.impl.LeaderStateImpl",
          "server.impl.PendingRequests",
          "server.impl.VoteContext",
          "server.impl.WatchRequests",
          "proto.RaftProtos$RequestVoteReplyProto",
          "proto.RaftProtos$RequestVoteRequestProto",
          "proto.RaftProtos$StartLeaderElectionReplyProto",
          "proto.RaftProtos$StartLeaderElectionRequestProto");

  private ElectionWarmUp() {}

  @SuppressWarnings("JavaUtilDate") // It is the class that Ratis uses.
  public static void run() {
    // Ratis dates the file with its vote, which loads the names of all time zones.
    var _ = new Date().toString();
    try {
      for (String name : CLASSES) {
        for (Class<?> inner : Class.forName("org.apache.ratis." + name).getDeclaredClasses()) {
          var _ = Class.forName(inner.getName());
        }
      }
    } catch (ClassNotFoundException e) {
      throw new LinkageError("this version of Ratis has other classes", e);
    }
  }
}
