package dev.cellar.client;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An index's definition and state.
 *
 * @param state {@code building}, {@code ready}, or {@code failed} if it could not be made unique
 * @param progress of the backfill, from 0 to 1; null while a shard does not answer
 * @param lagMillis the age of the oldest change that it lacks; null while building or unknown
 * @param bytes null while one of its shards has no leader
 */
public record IndexInfo(
    String name,
    String column,
    List<String> fields,
    String partitioning,
    String state,
    @Nullable Double progress,
    @Nullable Long lagMillis,
    int backfillRate,
    int partitions,
    @Nullable Long bytes) {
  public boolean ready() {
    return state.equals("ready");
  }
}
