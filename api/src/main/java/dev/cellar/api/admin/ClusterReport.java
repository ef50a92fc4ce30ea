package dev.cellar.api.admin;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The whole status of a cluster.
 *
 * @param healthy whether the catalog has a leader, and each shard a leader and all its voters
 * @param warnings the worst first
 * @param level the cluster's feature level
 * @param supportedLevel the highest level that every node supports; null while a node is not up
 * @param backup null if the cluster has had none
 */
public record ClusterReport(
    boolean healthy,
    String cluster,
    int level,
    @Nullable Integer supportedLevel,
    List<Warning> warnings,
    Catalog catalog,
    List<Node> nodes,
    List<Shard> shards,
    List<Move> moves,
    @Nullable Backup backup) {
  /** The last good backup: the time that it is complete up to, and how long ago that was. */
  public record Backup(String time, long ageSeconds) {}

  /**
   * Something that an operator should look at.
   *
   * @param severity {@code critical}, {@code serious}, {@code warning} or {@code notice}; null from
   *     release 0.1.0
   */
  public record Warning(String code, @Nullable String severity, String detail) {}

  /** The group that keeps the cluster's metadata. The leader is an address. */
  public record Catalog(@Nullable String leader, int voters) {}

  /**
   * One server process. Spares and gateways have no shard.
   *
   * @param copying whether it is still copying its shard's data
   * @param catalog whether it is one of the catalog's voters
   * @param silentSeconds for how long it has been silent or failing; null if it is up, or if that
   *     is unknown
   * @param replaceInSeconds when it is due for replacement; null unless it is suspect
   * @param levels null, like the engine and the version, until the node is heard from
   */
  public record Node(
      String id,
      String address,
      String rack,
      String zone,
      String state,
      @Nullable Long silentSeconds,
      @Nullable Long replaceInSeconds,
      @Nullable String shard,
      String role,
      boolean copying,
      boolean catalog,
      long leaderlessBytes,
      @Nullable String engine,
      @Nullable String version,
      @Nullable Levels levels) {}

  /** The feature levels that a node can run at. */
  public record Levels(int lowest, int highest) {}

  /** One replicated group of nodes. The leader is an address. Without one, the size is null. */
  public record Shard(
      String id,
      @Nullable String leader,
      int voters,
      int standbys,
      boolean draining,
      int partitions,
      @Nullable Long bytes,
      long load) {}

  /** A partition on its way from one shard to another. */
  public record Move(
      long id, @Nullable String datastore, long partition, String from, String to, String phase) {}
}
