package dev.cellar.cell;

/** How a shard key becomes a token. */
public enum Partitioning {
  HASH,
  RANGE,
  LOOKUP
}
