/**
 * Applies a shard's log to memory at once, and to the database by write-behind. Start at {@code
 * ShardStore}.
 *
 * <p>Invariants: the database holds the effects of the entries up to its stored index, and of no
 * others. {@code LatestCells} is exact although the database trails. A query waits for the database
 * to have the entries that concern it. A copy from a peer comes from one SQL snapshot.
 */
@NullMarked
package dev.cellar.shard.store;

import org.jspecify.annotations.NullMarked;
