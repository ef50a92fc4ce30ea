/**
 * Creates, splits and moves a shard's partitions. Start at {@code PartitionMover}.
 *
 * <p>A split changes records and no rows. In a move the target first copies the partition's
 * changes, unseen. The source then commits a fence, the target takes the rest and commits its
 * ownership, and the source redirects to it.
 *
 * <p>Invariants: at most one shard takes writes for a token. Every step names its move and can be
 * repeated. The source lifts a fence only after the target has committed an abort of that move.
 */
@NullMarked
package dev.cellar.shard.partitions;

import org.jspecify.annotations.NullMarked;
