package dev.cellar.cluster.plan;

import dev.cellar.api.admin.ClusterReport;
import dev.cellar.backup.LastBackup;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Move;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeReport;
import dev.cellar.catalog.Partition;
import dev.cellar.catalog.Shard;
import dev.cellar.level.Build;
import dev.cellar.upgrade.LevelChange;
import java.util.ArrayList;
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

  public static ClusterReport of(ClusterView view, @Nullable String catalogLeaderId) {
    return of(view, catalogLeaderId, view.catalog().settings().deadAfterMicros());
  }

  /** {@code unledMicros} is for how long the catalog has lacked a leader, if it has none. */
  public static ClusterReport of(
      ClusterView view, @Nullable String catalogLeaderId, long unledMicros) {
    PlanBuilder plan = new PlanBuilder(view);
    Catalog catalog = view.catalog();
    return new ClusterReport(
        catalogLeaderId != null && shardsAreHealthy(view),
        catalog.cluster(),
        catalog.level(),
        new LevelChange(view).supportedLevel().orElse(null),
        catalogLeaderId != null ? Warnings.of(plan) : Warnings.withoutLeader(plan, unledMicros),
        new ClusterReport.Catalog(
            address(catalog, catalogLeaderId), catalog.voters().current().size()),
        nodes(view, catalogLeaderId != null),
        shards(plan),
        catalog.moves().stream().map(move -> describe(catalog, move)).toList(),
        LastBackup.describe(catalog, view.now()));
  }

  static boolean shardsAreHealthy(ClusterView view) {
    int replication = view.catalog().settings().replication();
    return view.catalog().shards().values().stream()
        .allMatch(shard ->
            view.leader(shard).isPresent() && Warnings.liveVoters(view, shard) >= replication);
  }

  /** The catalog's nodes, and then the gateways. */
  private static List<ClusterReport.Node> nodes(ClusterView view, boolean hearsAll) {
    List<ClusterReport.Node> nodes = new ArrayList<>();
    for (Node node : view.catalog().nodes().values()) {
      boolean draining = node.standing() == Node.Standing.DRAINING && view.isUp(node);
      nodes.add(
          describe(
              view,
              node,
              draining ? "draining" : lowerCase(view.liveness(node)),
              hearsAll && !view.isUp(node)));
    }
    view.recentReports()
        .filter(NodeReport::gateway)
        .sorted(Comparator.comparing(NodeReport::address))
        .forEach(it ->
            nodes.add(describe(view, Node.spare(it.node(), it.address(), "", ""), "up", false)));
    return nodes;
  }

  private static ClusterReport.Node describe(
      ClusterView view, Node node, String state, boolean missed) {
    Optional<NodeReport> report = view.report(node.id());
    Optional<Build> build = report.map(NodeReport::build);
    Shard shard = node.shard() == null ? null : view.catalog().shard(node.shard());
    return new ClusterReport.Node(
        node.id(),
        node.address(),
        node.rack(),
        node.zone(),
        state,
        missed ? Long.valueOf(view.absence(node) / 1_000_000) : null,
        missed && view.liveness(node) == ClusterView.Liveness.SUSPECT
            ? Long.valueOf(view.patienceLeft(node) / 1_000_000)
            : null,
        node.shard(),
        report.filter(NodeReport::gateway).isPresent() ? "gateway" : role(view, shard, node),
        shard != null
            && view.isUp(node)
            && view.replica(shard, node.id())
                .map(replica -> replica.role() == NodeReport.Role.COPYING)
                .orElse(true),
        view.catalog().voters().current().contains(node.id()),
        report.map(NodeReport::leaderlessBytes).orElse(0L),
        report.map(NodeReport::engine).orElse(null),
        build.map(Build::version).orElse(null),
        build
            .map(it -> new ClusterReport.Levels(it.lowestLevel(), it.highestLevel()))
            .orElse(null));
  }

  private static ClusterReport.Move describe(Catalog catalog, Move move) {
    String datastore =
        catalog.datastore(move.datastore()).map(DatastoreDescriptor::name).orElse(null);
    return new ClusterReport.Move(
        move.id(), datastore, move.partition(), move.from(), move.to(), lowerCase(move.phase()));
  }

  private static String role(ClusterView view, @Nullable Shard shard, Node node) {
    if (shard != null && view.leader(shard).filter(node.id()::equals).isPresent()) {
      return "leader";
    }
    return shard != null && shard.voters().current().contains(node.id()) ? "follower" : "standby";
  }

  private static List<ClusterReport.Shard> shards(PlanBuilder plan) {
    Map<String, Set<Long>> owned = new HashMap<>();
    for (DatastoreDescriptor datastore : plan.catalog.datastores().values()) {
      if (datastore.madeByUser()) {
        for (Partition partition : datastore.partitions()) {
          owned.computeIfAbsent(partition.shard(), id -> new HashSet<>()).add(partition.id());
        }
      }
    }
    List<ClusterReport.Shard> shards = new ArrayList<>();
    for (GroupView shard : plan.shards) {
      Set<Long> partitions = owned.getOrDefault(shard.id(), Set.of());
      List<NodeReport.PartitionLoad> loads =
          shard.loads().values().stream()
              .filter(load -> partitions.contains(load.partition()))
              .toList();
      List<Node> up = plan.catalog.nodesOf(shard.id()).stream().filter(plan.view::isUp).toList();
      shards.add(
          new ClusterReport.Shard(
              shard.id(),
              address(plan.catalog, shard.leader()),
              shard.members().size(),
              (int) up.stream().filter(node -> !shard.members().contains(node)).count(),
              shard.draining(),
              partitions.size(),
              shard.leader() == null
                  ? null
                  : Long.valueOf(loads.stream().mapToLong(NodeReport.PartitionLoad::bytes).sum()),
              Math.round(loads.stream().mapToDouble(NodeReport.PartitionLoad::load).sum())));
    }
    return shards;
  }

  private static @Nullable String address(Catalog catalog, @Nullable String node) {
    Node known = node == null ? null : catalog.nodes().get(node);
    return known == null ? null : known.address();
  }

  private static String lowerCase(Enum<?> value) {
    return value.name().toLowerCase(Locale.ROOT);
  }
}
