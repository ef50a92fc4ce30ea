package dev.cellar.shard;

import dev.cellar.raft.Member;

/** Lets tests of other packages reach a replica's Raft member. */
public final class Members {
  private Members() {}

  /** Null where there is no replica, or it does not vote. */
  public static Member of(Replica replica) {
    return replica == null ? null : replica.group().member();
  }
}
