/**
 * Gets a request to the shards that can answer it, through elections, fences and old maps. Start at
 * {@code FanOut}, through which every message that is routed by token goes.
 *
 * <p>Invariants: the map only suggests a shard, and the shard itself checks what it owns. Each key
 * or token range is answered once. Once an attempt at a write may have taken effect, that write
 * never gets a certain failure.
 */
@NullMarked
package dev.cellar.routing;

import org.jspecify.annotations.NullMarked;
