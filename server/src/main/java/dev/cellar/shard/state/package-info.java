/**
 * What a shard knows beside its cells, as immutable values, and the effects that change it. Nothing
 * here does I/O. Start at {@code Effect}.
 *
 * <p>A batch of effects names the batch before it. It is accepted only if that was the last one
 * accepted, so a batch that was decided on old state changes nothing on any replica.
 */
@NullMarked
package dev.cellar.shard.state;

import org.jspecify.annotations.NullMarked;
