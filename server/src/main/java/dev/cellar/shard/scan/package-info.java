/**
 * Walks over the live cells of a range on one replica, for scans, finds and aggregates. Start at
 * {@link dev.cellar.shard.scan.Walk}.
 *
 * <p>Invariant: a {@link dev.cellar.shard.scan.ScanPlace} alone says which cells are still to come,
 * on any replica and after any split or move. What a replica remembers of a walk only saves time.
 */
@NullMarked
package dev.cellar.shard.scan;

import org.jspecify.annotations.NullMarked;
