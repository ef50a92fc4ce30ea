package dev.cellar.client;

/** How fresh a read must be. */
public enum Consistency {
  /** Sees every write acknowledged before the read began. */
  STRONG,
  /** May trail, and needs only one live replica. */
  STALE;
}
