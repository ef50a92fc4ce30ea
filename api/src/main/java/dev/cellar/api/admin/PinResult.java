package dev.cellar.api.admin;

import org.jspecify.annotations.Nullable;

/** Where a shard key is now. It is still to move if {@code pinnedTo} names another shard. */
public record PinResult(long partition, String shard, @Nullable String pinnedTo) {}
