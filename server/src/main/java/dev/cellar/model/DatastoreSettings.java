package dev.cellar.model;

import dev.cellar.api.ErrorCode;
import dev.cellar.api.ShardKeys;
import dev.cellar.error.ProblemException;
import dev.cellar.util.Bytes;
import org.jspecify.annotations.Nullable;

/**
 * What users choose about a datastore.
 *
 * @param partitions how many it started with
 * @param splitBytes a partition splits when it passes this size; 0 for never
 * @param ttlMicros the lifetime of a write that names none; 0 for no limit
 * @param keepVersions how many versions of a cell purging leaves; 0 for all
 * @param keepForMicros how long purging leaves a replaced version or a tombstone; 0 for ever
 * @param quorum null in leader mode. A leaderless datastore has no partitions on any shard.
 */
public record DatastoreSettings(
    Partitioning partitioning,
    int partitions,
    @Nullable String shardKeyDelimiter,
    long splitBytes,
    long ttlMicros,
    int keepVersions,
    long keepForMicros,
    @Nullable Quorum quorum) {
  public static final long DEFAULT_SPLIT_BYTES = 1L << 30;

  public static final int MAX_TOKEN_BYTES = ShardKeys.MAX_TOKEN_BYTES;

  public static final int MAX_PARTITIONS = 1024;

  /** Settings in leader mode. */
  public DatastoreSettings(
      Partitioning partitioning,
      int partitions,
      @Nullable String shardKeyDelimiter,
      long splitBytes,
      long ttlMicros,
      int keepVersions) {
    this(partitioning, partitions, shardKeyDelimiter, splitBytes, ttlMicros, keepVersions, 0, null);
  }

  public static DatastoreSettings of(Partitioning partitioning, int partitions) {
    return new DatastoreSettings(partitioning, partitions, null, DEFAULT_SPLIT_BYTES, 0, 0);
  }

  public DatastoreSettings withPartitions(int count) {
    return new DatastoreSettings(
        partitioning,
        count,
        shardKeyDelimiter,
        splitBytes,
        ttlMicros,
        keepVersions,
        keepForMicros,
        quorum);
  }

  public DatastoreSettings withKeepFor(long micros) {
    return new DatastoreSettings(
        partitioning,
        partitions,
        shardKeyDelimiter,
        splitBytes,
        ttlMicros,
        keepVersions,
        micros,
        quorum);
  }

  public DatastoreSettings withQuorum(Quorum changed) {
    return new DatastoreSettings(
        partitioning,
        partitions,
        shardKeyDelimiter,
        splitBytes,
        ttlMicros,
        keepVersions,
        keepForMicros,
        changed);
  }

  public boolean leaderless() {
    return quorum != null;
  }

  /** Refuses a leaderless datastore. {@code feature} is a subject, such as "an index". */
  public void requireLeader(String feature) {
    if (leaderless()) {
      throw new ProblemException(
          ErrorCode.UNSUPPORTED,
          feature
              + " needs a single order of writes, which a leaderless datastore does not have; use a datastore in leader mode (\"mode\":\"leader\")");
    }
  }

  /** The part of a row key that places it. */
  public Bytes shardKey(Bytes row) {
    return Bytes.wrap(
        ShardKeys.of(row.array(), shardKeyDelimiter, partitioning == Partitioning.RANGE));
  }

  /** The row's token under hash or range partitioning. Lookup tokens are stored, not computed. */
  public Bytes token(Bytes row) {
    return switch (partitioning) {
      case HASH -> Bytes.wrap(ShardKeys.token(row.array(), shardKeyDelimiter, false));
      case RANGE -> Bytes.wrap(ShardKeys.token(row.array(), shardKeyDelimiter, true));
      case LOOKUP -> throw new IllegalStateException("lookup tokens come from the directory");
    };
  }

  /** The token of a shard key under hash partitioning. */
  public static Bytes hash(Bytes shardKey) {
    return Bytes.wrap(ShardKeys.hash(shardKey.array()));
  }
}
