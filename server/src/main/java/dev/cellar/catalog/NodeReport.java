package dev.cellar.catalog;

import dev.cellar.level.Build;
import dev.cellar.util.SharedMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a node says of itself in each heartbeat.
 *
 * @param epoch the epoch of its copy of the catalog
 * @param replica its copy of a shard, or null if it has none open
 * @param catalogVoter whether its member of the catalog's group is running
 * @param failingMicros for how long its database or disk has kept failing
 */
public record NodeReport(
    String node,
    String address,
    boolean gateway,
    String engine,
    Build build,
    long epoch,
    @Nullable Replica replica,
    boolean catalogVoter,
    long failingMicros,
    long leaderlessBytes,
    List<Warning> warnings) {

  /** The report of a gateway, or of a node that has yet to open its storage. */
  public static NodeReport bare(
      String node, String address, boolean gateway, String engine, Build build, long epoch) {
    return new NodeReport(
        node, address, gateway, engine, build, epoch, null, false, 0, 0, List.of());
  }

  /** The loads that it reports. Only a shard's leader has any. */
  public SharedMap<Long, PartitionLoad> loads() {
    return replica == null ? SharedMap.empty() : SharedMap.of(replica.partitions);
  }

  public NodeReport withLoads(Map<Long, PartitionLoad> loads) {
    Replica old = replica;
    if (old == null) {
      return this;
    }
    Replica loaded =
        new Replica(
            old.shard,
            old.generation,
            old.role,
            old.term,
            old.applied,
            old.clock,
            old.voters,
            loads);
    return new NodeReport(
        node,
        address,
        gateway,
        engine,
        build,
        epoch,
        loaded,
        catalogVoter,
        failingMicros,
        leaderlessBytes,
        warnings);
  }

  /** What a replica is doing. */
  public enum Role {
    LEADER,
    FOLLOWER,
    /** It has a whole copy and trails the log by little, so it can be made a voter. */
    STANDBY,
    /** It is taking a copy or catching up. */
    COPYING
  }

  /**
   * A node's copy of a shard.
   *
   * @param applied the index of the last log entry that it has applied
   * @param voters the Raft configuration as it knows it
   * @param partitions by id, from the leader only
   */
  public record Replica(
      String shard,
      int generation,
      Role role,
      long term,
      long applied,
      long clock,
      List<String> voters,
      Map<Long, PartitionLoad> partitions) {}

  /**
   * A partition's size and recent traffic.
   *
   * @param load operations a second, averaged over about a minute
   * @param hugeKey a row of the one shard key that holds most of its bytes, once a split found that
   * @param hotKey a row of the one shard key that takes most of its load, if one does
   */
  public record PartitionLoad(
      long partition, long bytes, double load, @Nullable String hugeKey, @Nullable String hotKey) {}
}
