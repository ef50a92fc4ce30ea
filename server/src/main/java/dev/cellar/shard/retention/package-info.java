/**
 * Removes data: expired and surplus versions, erased rows, and what has moved away. Start at {@code
 * Purger}.
 *
 * <p>Invariants: versions go through the log, so all replicas remove the same ones. Purging never
 * passes a hold, and never uncovers an older version as the latest. An erasure is no purge: it
 * leaves cursors and other rows as they were.
 */
@NullMarked
package dev.cellar.shard.retention;

import org.jspecify.annotations.NullMarked;
