package dev.cellar.consumer;

import dev.cellar.util.Bytes;
import org.jspecify.annotations.Nullable;

/**
 * The one batch that a group has out in a partition.
 *
 * @param nonce what its receipt must show
 * @param partition where it was given. The children of a split keep it only for its deadline.
 * @param row the row that is catching up, or null for the partition's main lane
 * @param first the position of its first change
 * @param through where the lane gets to once it is acknowledged
 */
record Lease(
    long nonce,
    long partition,
    long deadline,
    @Nullable Bytes row,
    long first,
    long through,
    int count) {
  Lease until(long time) {
    return new Lease(nonce, partition, time, row, first, through, count);
  }
}
