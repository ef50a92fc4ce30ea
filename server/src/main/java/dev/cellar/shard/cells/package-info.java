/**
 * Gets, writes and scans as one shard serves them. {@code CellDecision} has the rules for writes.
 */
@NullMarked
package dev.cellar.shard.cells;

import org.jspecify.annotations.NullMarked;
