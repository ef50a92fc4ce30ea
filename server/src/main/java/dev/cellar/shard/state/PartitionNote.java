package dev.cellar.shard.state;

import dev.cellar.util.Bytes;

/**
 * State that an upper layer keeps with a partition, such as a consumer's cursor and lease. It
 * commits with the partition's cells and moves with them, and both children of a split inherit it.
 *
 * @param hold purging leaves every change after this position
 * @param predecessors whether it also leaves the versions that those changes replaced
 */
public record PartitionNote(long hold, Bytes value, boolean predecessors) {
  public static final int MAX_BYTES = 1 << 20;

  public PartitionNote(long hold, Bytes value) {
    this(hold, value, false);
  }
}
