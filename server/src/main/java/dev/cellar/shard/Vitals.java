package dev.cellar.shard;

import dev.cellar.raft.Applied;

/**
 * A replica's figures for monitoring.
 *
 * @param durable what the database has committed
 * @param stalled whether one transaction has been running for seconds
 */
public record Vitals(
    String shard,
    boolean leading,
    Applied durable,
    Applied applied,
    long unwrittenBytes,
    boolean stalled,
    long cacheBytes,
    long cacheHits,
    long cacheMisses) {

  public static Vitals of(Replica replica) {
    ShardStore store = replica.store();
    // The durable index is read first, so that it is never seen ahead of the applied one.
    return new Vitals(
        replica.id().name(),
        replica.leading(),
        store.durable(),
        store.applied(),
        store.unwrittenBytes(),
        store.stalled(),
        store.heads().cachedBytes(),
        store.heads().hits(),
        store.heads().misses());
  }
}
