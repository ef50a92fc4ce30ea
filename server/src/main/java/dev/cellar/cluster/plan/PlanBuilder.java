package dev.cellar.cluster.plan;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeReport;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** A plan being written. A node is taken from {@link #free} for one purpose at most. */
public final class PlanBuilder {
  final ClusterView view;
  final Catalog catalog;
  final List<GroupView> shards;
  final List<Step> steps = new ArrayList<>();

  /** The nodes that can be given work and vote in no shard. Spares come before standbys. */
  final Set<Node> free = new LinkedHashSet<>();

  private final Set<String> shardVoters = new HashSet<>();
  private final Set<String> stoppedShards = new HashSet<>();

  public PlanBuilder(ClusterView view) {
    this.view = view;
    catalog = view.catalog();
    shards = catalog.shards().values().stream().map(shard -> GroupView.of(view, shard)).toList();
    shards.forEach(shard -> shardVoters.addAll(shard.voters().all()));
    shards.stream().filter(shard -> !shard.works()).forEach(shard -> stoppedShards.add(shard.id()));
    catalog.nodes().values().stream()
        .filter(node -> isAvailable(node) && !votesInShard(node) && !mayHoldLastCopy(node))
        .sorted(Comparator.comparing(node -> node.shard() != null))
        .forEach(free::add);
  }

  boolean isAvailable(Node node) {
    return view.isUp(node) && node.standing() == Node.Standing.ACTIVE && !view.inMaintenance(node);
  }

  boolean votesInShard(Node node) {
    return shardVoters.contains(node.id());
  }

  /** A shard that has stopped, or that a rebuilt catalog has lost, may need recovering from it. */
  boolean mayHoldLastCopy(Node node) {
    ClusterView.Heard heard = view.heard().get(node.id());
    NodeReport.Replica copy = heard == null || view.isGone(node) ? null : heard.report().replica();
    boolean yetToReport = heard != null && heard.report().epoch() == 0;
    return stoppedShards.contains(node.shard())
        || (yetToReport && catalog.recoveredAt() != 0)
        || (copy != null && !catalog.shards().containsKey(copy.shard()));
  }

  /** The standbys that would be free if their shards worked. */
  int keptStandbys() {
    return catalog
        .nodesWhere(it -> isAvailable(it) && !votesInShard(it) && mayHoldLastCopy(it))
        .size();
  }

  List<Node> freeStandbysOf(GroupView shard) {
    return free.stream().filter(node -> shard.id().equals(node.shard())).toList();
  }

  /** The number of shards that are here to stay. */
  int lastingShards() {
    return (int) shards.stream().filter(shard -> !shard.draining()).count();
  }

  /** Takes a free node for a shard, and has it follow that shard if it does not yet. */
  void enlist(Node node, GroupView shard, String reason) {
    free.remove(node);
    if (!shard.id().equals(node.shard())) {
      steps.add(new Step.Assign(node.id(), shard.id(), reason));
    }
  }

  void changeVoters(GroupView group, List<Node> voters, String reason) {
    steps.add(new Step.ChangeVoters(group.id(), GroupView.ids(voters), reason));
  }

  void hold(String reason) {
    steps.add(new Step.Hold(reason));
  }
}
