package dev.cellar.cluster.plan;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Move;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeReport;
import dev.cellar.catalog.Partition;
import dev.cellar.catalog.Shard;
import dev.cellar.catalog.Warning;
import dev.cellar.upgrade.LevelChange;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The body of {@code GET /v1/cluster}. */
public final class StatusReport {
  private StatusReport() {}

  public static ObjectNode of(ClusterView view, @Nullable String catalogLeaderId) {
    PlanBuilder draft = new PlanBuilder(view);
    Catalog catalog = view.catalog();
    ObjectNode status = JsonNodeFactory.instance.objectNode();
    status.put("healthy", catalogLeaderId != null && shardsAreHealthy(view));
    status.put("cluster", catalog.cluster()).put("level", catalog.level());
    status.put("supportedLevel", new LevelChange(view).supportedLevel().orElse(null));
    ArrayNode warnings = status.putArray("warnings");
    for (Warning warning : Warnings.of(draft, catalogLeaderId != null)) {
      warnings.addObject().put("code", warning.code()).put("detail", warning.detail());
    }
    status
        .putObject("catalog")
        .put("leader", address(catalog, catalogLeaderId))
        .put("voters", catalog.voters().current().size());
    ArrayNode nodes = status.putArray("nodes");
    catalog.nodes().values().forEach(node -> describe(view, node, nodes.addObject()));
    addGateways(view, nodes);
    addShards(draft, status.putArray("shards"));
    ArrayNode moves = status.putArray("moves");
    for (Move move : catalog.moves()) {
      moves
          .addObject()
          .put("id", move.id())
          .put(
              "datastore",
              catalog.datastore(move.datastore()).map(DatastoreDescriptor::name).orElse(null))
          .put("partition", move.partition())
          .put("from", move.from())
          .put("to", move.to())
          .put("phase", lowerCase(move.phase()));
    }
    return status;
  }

  static boolean shardsAreHealthy(ClusterView view) {
    int replication = view.catalog().settings().replication();
    return view.catalog().shards().values().stream()
        .allMatch(shard ->
            view.leader(shard).isPresent() && Warnings.liveVoters(view, shard) >= replication);
  }

  private static void describe(ClusterView view, Node node, ObjectNode json) {
    Optional<NodeReport> report =
        Optional.ofNullable(view.heard().get(node.id())).map(ClusterView.Heard::report);
    boolean draining = node.standing() == Node.Standing.DRAINING && view.isUp(node);
    Shard shard = node.shard() == null ? null : view.catalog().shard(node.shard());
    json.put("id", node.id())
        .put("address", node.address())
        .put("rack", node.rack())
        .put("zone", node.zone())
        .put("state", draining ? "draining" : lowerCase(view.liveness(node)))
        .put("shard", node.shard())
        .put("role", role(view, shard, node))
        .put(
            "copying",
            shard != null
                && view.isUp(node)
                && view.replica(shard, node.id())
                    .map(replica -> replica.role() == NodeReport.Role.COPYING)
                    .orElse(true))
        .put("catalog", view.catalog().voters().current().contains(node.id()));
    addReport(report, json);
  }

  private static void addReport(Optional<NodeReport> report, ObjectNode json) {
    json.put("leaderlessBytes", report.map(NodeReport::leaderlessBytes).orElse(0L))
        .put("engine", report.map(NodeReport::engine).orElse(null))
        .put("version", report.map(it -> it.build().version()).orElse(null))
        .putNull("levels");
    report
        .map(NodeReport::build)
        .ifPresent(it ->
            json.putObject("levels")
                .put("lowest", it.lowestLevel())
                .put("highest", it.highestLevel()));
  }

  private static String role(ClusterView view, @Nullable Shard shard, Node node) {
    if (shard != null && view.leader(shard).filter(node.id()::equals).isPresent()) {
      return "leader";
    }
    return shard != null && shard.voters().current().contains(node.id()) ? "follower" : "standby";
  }

  private static void addGateways(ClusterView view, ArrayNode nodes) {
    view.recentReports()
        .filter(NodeReport::gateway)
        .sorted(Comparator.comparing(NodeReport::address))
        .forEach(gateway ->
            addReport(
                Optional.of(gateway),
                nodes
                    .addObject()
                    .put("id", gateway.node())
                    .put("address", gateway.address())
                    .put("rack", "")
                    .put("zone", "")
                    .put("state", "up")
                    .putNull("shard")
                    .put("role", "gateway")
                    .put("copying", false)
                    .put("catalog", false)));
  }

  private static void addShards(PlanBuilder draft, ArrayNode shards) {
    Map<String, Set<Long>> owned = new HashMap<>();
    for (DatastoreDescriptor datastore : draft.catalog.datastores().values()) {
      if (datastore.madeByUser()) {
        for (Partition partition : datastore.partitions()) {
          owned.computeIfAbsent(partition.shard(), id -> new HashSet<>()).add(partition.id());
        }
      }
    }
    for (GroupView shard : draft.shards) {
      Set<Long> partitions = owned.getOrDefault(shard.id(), Set.of());
      List<NodeReport.PartitionLoad> loads =
          shard.leaderReplica().map(NodeReport.Replica::partitions).orElse(List.of()).stream()
              .filter(load -> partitions.contains(load.partition()))
              .toList();
      shards
          .addObject()
          .put("id", shard.id())
          .put("leader", address(draft.catalog, shard.leader()))
          .put("voters", shard.members().size())
          .put(
              "standbys",
              draft.catalog.nodesOf(shard.id()).stream()
                  .filter(node -> !shard.members().contains(node) && draft.view.isUp(node))
                  .count())
          .put("draining", shard.draining())
          .put("partitions", partitions.size())
          .put("bytes", loads.stream().mapToLong(NodeReport.PartitionLoad::bytes).sum())
          .put(
              "load", Math.round(loads.stream().mapToDouble(NodeReport.PartitionLoad::load).sum()));
    }
  }

  private static @Nullable String address(Catalog catalog, @Nullable String node) {
    Node known = node == null ? null : catalog.nodes().get(node);
    return known == null ? null : known.address();
  }

  private static String lowerCase(Enum<?> value) {
    return value.name().toLowerCase(Locale.ROOT);
  }
}
