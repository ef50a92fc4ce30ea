package dev.cellar.shard;

import dev.cellar.raft.AppliedIndex;
import dev.cellar.shard.store.ShardStore;

/**
 * A replica's figures for monitoring.
 *
 * @param durable what the database has committed
 * @param stalled whether one transaction has been running for seconds
 */
public record ReplicaStats(
    String shard,
    boolean leading,
    AppliedIndex durable,
    AppliedIndex applied,
    long unwrittenBytes,
    boolean stalled,
    long cacheBytes,
    long cacheHits,
    long cacheMisses) {

  public static ReplicaStats of(ShardReplica replica) {
    ShardStore store = replica.store();
    // The durable index is read first, so that it is never seen ahead of the applied one.
    return new ReplicaStats(
        replica.id().name(),
        replica.leading(),
        store.durable(),
        store.applied(),
        store.unwrittenBytes(),
        store.stalled(),
        store.memory().latestCells().cachedBytes() + store.memory().scanCache().bytes(),
        store.memory().latestCells().hits(),
        store.memory().latestCells().misses());
  }
}
