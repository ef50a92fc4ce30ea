package dev.cellar.cluster.plan;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogEditor;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Move;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeReport;
import dev.cellar.catalog.NodeReport.PartitionLoad;
import dev.cellar.catalog.Partition;
import dev.cellar.catalog.Voters;
import dev.cellar.level.Build;
import dev.cellar.model.TokenRange;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A cluster in memory that obeys the planner's steps, for what-ifs and simulations. */
final class ClusterModel {
  Catalog catalog;
  long now;
  long listeningSince;
  long movedBytes;
  int moves;

  /** The nodes that are down, and when each was last heard. */
  final Map<String, Long> down = new HashMap<>();

  final Map<Long, PartitionLoad> figures = new HashMap<>();

  /** The shard that each node has a whole copy of. */
  final Map<String, String> copies = new HashMap<>();

  /** The Raft configurations of the groups that are part of the way through a change. */
  private final Map<String, List<String>> configurations = new HashMap<>();

  ClusterModel(Catalog catalog, long now) {
    this.catalog = catalog;
    this.now = now;
  }

  String addNode(String rack, String zone) {
    CatalogEditor edit = catalog.edit();
    String id = edit.newNodeId();
    catalog = edit.put(Node.spare(id, "new-" + id, rack, zone)).done();
    return id;
  }

  List<String> configuration(String group) {
    return configurations.getOrDefault(group, catalog.votersOf(group).current());
  }

  /** A voter that the catalog no longer names has stopped its member. */
  boolean hasQuorum(String group) {
    List<String> voters = configuration(group);
    return voters.stream().filter(node -> votes(group, node)).count() * 2 > voters.size();
  }

  ClusterView view() {
    Map<String, Map<Long, PartitionLoad>> loads = new HashMap<>();
    for (DatastoreDescriptor datastore : catalog.datastores().values()) {
      for (Partition partition : datastore.partitions()) {
        loads
            .computeIfAbsent(partition.shard(), id -> new HashMap<>())
            .put(partition.id(), figuresOf(partition.id()));
      }
    }
    Map<String, ClusterView.Heard> heard = new HashMap<>();
    Build build = new Build("", catalog.level(), catalog.level());
    for (Node node : catalog.nodes().values()) {
      NodeReport report =
          new NodeReport(
              node.id(),
              node.address(),
              false,
              "model",
              build,
              catalog.epoch(),
              replica(node, loads),
              catalog.voters().includes(node.id()),
              0,
              0,
              List.of());
      heard.put(node.id(), new ClusterView.Heard(report, down.getOrDefault(node.id(), now)));
    }
    return new ClusterView(catalog, heard, listeningSince, now);
  }

  void apply(Step step) {
    if (step instanceof Step.StartSplit split) {
      halve(split);
    }
    catalog = Steps.apply(catalog, step, now);
  }

  /** Takes each piece of work under way one stage further, if {@code progresses} says so. */
  void advance(BooleanSupplier progresses) {
    for (Node node : catalog.nodes().values()) {
      if (node.shard() == null) {
        copies.remove(node.id());
      } else if (!down.containsKey(node.id()) && progresses.getAsBoolean()) {
        copies.put(node.id(), node.shard());
      }
    }
    List<String> groups = new ArrayList<>(catalog.shards().keySet());
    groups.add(Catalog.GROUP);
    for (String group : groups) {
      if (catalog.votersOf(group).next() != null && hasQuorum(group) && progresses.getAsBoolean()) {
        changeOneVoter(group);
      }
    }
    for (Move move : catalog.moves()) {
      if (hasQuorum(move.from()) && hasQuorum(move.to()) && progresses.getAsBoolean()) {
        finish(move);
      }
    }
  }

  PartitionLoad figuresOf(long partition) {
    return figures.computeIfAbsent(partition, id -> new PartitionLoad(id, 0, 0, null, null));
  }

  private boolean votes(String group, String node) {
    return !down.containsKey(node) && catalog.votersOf(group).includes(node);
  }

  private NodeReport.@Nullable Replica replica(
      Node node, Map<String, Map<Long, PartitionLoad>> loads) {
    String shard = node.shard();
    if (shard == null) {
      return null;
    }
    List<String> voters = configuration(shard);
    NodeReport.Role role;
    if (!voters.contains(node.id())) {
      role =
          shard.equals(copies.get(node.id())) ? NodeReport.Role.STANDBY : NodeReport.Role.COPYING;
    } else {
      boolean first =
          voters.stream().filter(it -> votes(shard, it)).limit(1).anyMatch(node.id()::equals);
      role = first && hasQuorum(shard) ? NodeReport.Role.LEADER : NodeReport.Role.FOLLOWER;
    }
    Map<Long, PartitionLoad> partitions =
        role == NodeReport.Role.LEADER ? loads.getOrDefault(shard, Map.of()) : Map.of();
    int generation = catalog.votersOf(shard).generation();
    return new NodeReport.Replica(shard, generation, role, 1, 0, now, voters, partitions);
  }

  private void changeOneVoter(String group) {
    Voters voters = catalog.votersOf(group);
    List<String> present = new ArrayList<>(configuration(group));
    List<String> joiners = voters.target().stream().filter(it -> !present.contains(it)).toList();
    if (!joiners.isEmpty()) {
      joiners.stream().limit(1).filter(it -> !down.containsKey(it)).forEach(present::add);
    } else {
      present.stream()
          .filter(it -> !voters.target().contains(it))
          .findFirst()
          .ifPresent(present::remove);
    }
    configurations.put(group, present);
    if (present.size() == voters.target().size() && present.containsAll(voters.target())) {
      configurations.remove(group);
      catalog = catalog.edit().putVoters(group, voters.settled()).done();
    }
  }

  private void finish(Move move) {
    CatalogEditor edit = catalog.edit().removeMove(move.id());
    if (move.phase() == Move.Phase.COPYING) {
      edit.remap(move);
      movedBytes += figuresOf(move.partition()).bytes();
      moves++;
    }
    catalog = edit.done();
  }

  /** The planner looks at sizes and not at tokens, so any cut stands for the median. */
  private void halve(Step.StartSplit split) {
    DatastoreDescriptor datastore = catalog.datastore(split.datastore()).orElseThrow();
    Partition old = datastore.partition(split.partition()).orElseThrow();
    PartitionLoad whole = figuresOf(old.id());
    CatalogEditor edit = catalog.edit();
    List<Partition> halves = new ArrayList<>();
    for (TokenRange range : List.of(old.range(), old.range())) {
      long id = edit.newId();
      halves.add(new Partition(id, range, old.shard(), old.pinnedTo()));
      figures.put(id, new PartitionLoad(id, whole.bytes() / 2, whole.load() / 2, null, null));
    }
    catalog = edit.put(datastore.replacing(old.id(), halves.toArray(Partition[]::new))).done();
  }
}
