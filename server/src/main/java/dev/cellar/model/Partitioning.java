package dev.cellar.model;

/** How a shard key becomes a token. */
public enum Partitioning {
  HASH,
  RANGE,
  LOOKUP
}
