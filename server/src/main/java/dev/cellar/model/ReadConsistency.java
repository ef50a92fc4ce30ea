package dev.cellar.model;

/** How fresh a read must be. */
public enum ReadConsistency {
  /** Linearizable, from the shard's leader. */
  STRONG,
  /** From any replica, which may trail. */
  STALE
}
