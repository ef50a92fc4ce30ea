package dev.cellar.client;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The cluster as its catalog sees it.
 *
 * @param healthy whether the catalog has a leader, and each shard a leader and all its voters
 */
public record ClusterStatus(
    boolean healthy, String cluster, List<Warning> warnings, List<Node> nodes, List<Shard> shards) {

  /** Something that an operator should look at. */
  public record Warning(String code, String detail) {}

  /** One server process. Spares and gateways have no shard. */
  public record Node(
      String id,
      String address,
      @Nullable String rack,
      @Nullable String zone,
      String state,
      @Nullable String shard,
      String role,
      @Nullable String engine,
      @Nullable String version,
      long leaderlessBytes) {}

  /** One replicated group of nodes. The leader is an address. Without one, the size is null. */
  public record Shard(
      String id,
      @Nullable String leader,
      int voters,
      int standbys,
      int partitions,
      @Nullable Long bytes) {}
}
