/**
 * Gets, writes and scans as one shard serves them. Each message runs itself; start at {@code
 * CellOps}.
 *
 * <p>A write goes on to {@code CellDecision}, on the sequencer's thread. That asks {@code
 * Deduplication} whether it is a retry, and otherwise {@code CellChange} what it does to its cell.
 *
 * <p>Invariants: a write and its idempotency record commit together. An atomic batch writes all or
 * nothing. A decision reads and writes a bounded number of bytes, since all others wait for it.
 */
@NullMarked
package dev.cellar.shard.cells;

import org.jspecify.annotations.NullMarked;
