package dev.cellar.cluster.plan;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeReport;
import dev.cellar.catalog.Shard;
import dev.cellar.catalog.Voters;
import dev.cellar.cluster.plan.ClusterView.Liveness;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A Raft group as the planner sees it.
 *
 * @param shard null for the catalog's group, whose leader is the orchestrator itself
 * @param wanted how many voters it should have
 */
record GroupView(
    ClusterView view,
    @Nullable Shard shard,
    Voters voters,
    List<Node> members,
    @Nullable String leader,
    int wanted) {
  private static final int CATALOG_VOTERS = 3;

  static GroupView of(ClusterView view, Shard shard) {
    return new GroupView(
        view,
        shard,
        shard.voters(),
        members(view, shard.voters()),
        view.leader(shard).orElse(null),
        view.catalog().settings().replication());
  }

  static GroupView ofCatalog(ClusterView view) {
    Catalog catalog = view.catalog();
    int staying = catalog.nodesWhere(node -> node.standing() != Node.Standing.DRAINING).size();
    int wanted = staying >= CATALOG_VOTERS ? CATALOG_VOTERS : 1;
    return new GroupView(
        view, null, catalog.voters(), members(view, catalog.voters()), null, wanted);
  }

  String id() {
    return shard == null ? Catalog.GROUP : shard.id();
  }

  String name() {
    return Phrases.group(id());
  }

  boolean draining() {
    return shard != null && shard.draining();
  }

  boolean isMajority(long count) {
    return count * 2 > members.size();
  }

  /** Whether it can commit. */
  boolean works() {
    return (shard == null || leader != null)
        && isMajority(members.stream().filter(view::isUp).count());
  }

  boolean lostMajority() {
    return !isMajority(members.stream().filter(it -> view.liveness(it) != Liveness.DEAD).count());
  }

  /** Whether it rests with just the voters that it should have, all of them up. */
  boolean isSound() {
    return works()
        && voters.next() == null
        && members.size() == wanted
        && members.stream().allMatch(node -> view.isUp(node) && stays(node));
  }

  /** The voters of a draining shard serve until it is empty. */
  boolean stays(Node voter) {
    return switch (voter.standing()) {
      case LOST -> false;
      case ACTIVE -> !view.isGone(voter);
      case DRAINING -> draining() && !view.isGone(voter);
    };
  }

  List<Node> staying() {
    return members.stream().filter(this::stays).toList();
  }

  /** The voters that it is changing to, or has. */
  List<Node> target() {
    return voters.target().stream().map(view.catalog()::node).toList();
  }

  /** Whether the node can vote without first taking a copy. The catalog's copy is quick. */
  boolean isReady(Node node) {
    return shard == null
        || (shard.id().equals(node.shard())
            && view.replica(shard, node.id())
                .filter(replica -> replica.role() == NodeReport.Role.STANDBY)
                .isPresent());
  }

  /** What a shard's leader says of it. */
  Optional<NodeReport.Replica> leaderReplica() {
    return shard == null || leader == null ? Optional.empty() : view.replica(shard, leader);
  }

  /** The sizes and loads of the partitions that a shard's leader reports. */
  Map<Long, NodeReport.PartitionLoad> loads() {
    return leaderReplica().map(NodeReport.Replica::partitions).orElse(Map.of());
  }

  /** Whether the leader had heard of the present catalog when it last reported. */
  boolean reportIsCurrent() {
    ClusterView.Heard heard = leader == null ? null : view.heard().get(leader);
    return heard != null && heard.report().epoch() >= view.catalog().epoch();
  }

  static List<String> ids(List<Node> nodes) {
    return nodes.stream().map(Node::id).toList();
  }

  private static List<Node> members(ClusterView view, Voters voters) {
    return voters.current().stream().map(view.catalog()::node).toList();
  }
}
