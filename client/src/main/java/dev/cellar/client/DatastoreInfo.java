package dev.cellar.client;

import org.jspecify.annotations.Nullable;

/**
 * A datastore's settings and size.
 *
 * @param splitSize a size such as {@code 1GiB}, or {@code off}
 * @param ttl the lifetime of a write that names none, such as {@code 7d}
 * @param keepFor how long a version stays once it has been replaced; null for ever
 * @param n the replicas of a leaderless datastore; null in leader mode, as are {@code r} and {@code
 *     w}
 * @param bytes null while a part of it cannot be measured, as when a shard has no leader
 */
public record DatastoreInfo(
    String name,
    String mode,
    String partitioning,
    int partitions,
    @Nullable String shardKeyDelimiter,
    String splitSize,
    @Nullable String ttl,
    @Nullable Integer keepVersions,
    @Nullable String keepFor,
    @Nullable Integer n,
    @Nullable Integer r,
    @Nullable Integer w,
    @Nullable Long bytes) {
  public boolean leaderless() {
    return mode.equals("leaderless");
  }
}
