package dev.cellar.shard;

import dev.cellar.raft.RaftMember;

/** Lets tests of other packages reach a replica's Raft member. */
public final class Members {
  private Members() {}

  /** Null where there is no replica, or it does not vote. */
  public static RaftMember of(ShardReplica replica) {
    return replica == null ? null : (RaftMember) replica.group().member();
  }
}
