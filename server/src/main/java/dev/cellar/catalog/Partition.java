package dev.cellar.catalog;

import dev.cellar.model.TokenRange;
import org.jspecify.annotations.Nullable;

/**
 * One token range of a datastore and the shard that owns it.
 *
 * @param pinnedTo the shard that it must be on, or null to leave that to the balancer
 */
public record Partition(long id, TokenRange range, String shard, @Nullable String pinnedTo) {}
