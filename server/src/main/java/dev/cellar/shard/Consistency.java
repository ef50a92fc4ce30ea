package dev.cellar.shard;

/** How fresh a read must be. */
public enum Consistency {
  /** Linearizable, from the shard's leader. */
  STRONG,
  /** From any replica, which may trail. */
  STALE
}
