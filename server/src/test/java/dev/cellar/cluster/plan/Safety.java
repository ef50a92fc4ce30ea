package dev.cellar.cluster.plan;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.Partition;
import dev.cellar.catalog.Voters;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;

/** The rules that no step may break, written apart from the planner's own reasoning. */
final class Safety {
  private Safety() {}

  static void check(ClusterModel model, ClusterView seen, Step step) {
    Catalog catalog = model.catalog;
    switch (step) {
      case Step.Assign it -> {
        require(!votesInShard(catalog, it.node()), step, "it votes");
        require(it.shard() == null || catalog.shards().containsKey(it.shard()), step, "no shard");
      }
      case Step.FormShard it -> {
        require(it.nodes().size() == catalog.settings().replication(), step, "not a whole group");
        for (String node : it.nodes()) {
          require(!votesInShard(catalog, node) && seen.isUp(catalog.node(node)), step, "not free");
        }
      }
      case Step.Forget it ->
          require(
              !votesInShard(catalog, it.node()) && !catalog.voters().includes(it.node()),
              step,
              "it votes");
      case Step.ChangeVoters it -> checkChange(model, seen, it);
      case Step.DissolveShard it -> {
        require(catalog.shard(it.shard()).draining(), step, "not draining");
        require(
            catalog.datastores().values().stream()
                    .flatMap(datastore -> datastore.partitions().stream())
                    .noneMatch(partition -> partition.shard().equals(it.shard()))
                && catalog.moves().stream()
                    .noneMatch(move -> List.of(move.from(), move.to()).contains(it.shard())),
            step,
            "not empty");
      }
      case Step.StartMove it -> {
        Partition partition = idle(catalog, it.datastore(), it.partition(), step);
        require(!partition.shard().equals(it.to()), step, "already there");
        require(!catalog.shard(it.to()).draining(), step, "the target is draining");
        require(
            partition.pinnedTo() == null || partition.pinnedTo().equals(it.to()), step, "pinned");
      }
      case Step.StartSplit it -> {
        idle(catalog, it.datastore(), it.partition(), step);
        require(model.figuresOf(it.partition()).hugeKey() == null, step, "one huge key");
      }
      case Step.AbortMove _, Step.Hold _ -> {}
    }
  }

  /** Carrying out changes of voters must not by itself take any group's quorum away. */
  static void advance(ClusterModel model, BooleanSupplier progresses) {
    List<String> groups = new ArrayList<>(model.catalog.shards().keySet());
    groups.add(Catalog.GROUP);
    ClusterView seen = model.view();
    // A failure that the planner has yet to hear of is not its fault.
    groups.removeIf(group ->
        !model.hasQuorum(group)
            || !model.hasQuorum(Catalog.GROUP)
            || model.now - model.listeningSince < ClusterView.SUSPECT_MICROS
            || model.catalog.votersOf(group).all().stream()
                .anyMatch(
                    node -> model.down.containsKey(node) && seen.isUp(model.catalog.node(node))));
    model.advance(progresses);
    assertThat(
            groups.stream().filter(group -> !model.hasQuorum(group)).map(seen.catalog()::votersOf))
        .as("groups that a change left without a quorum, with %s down", model.down.keySet())
        .isEmpty();
  }

  private static void checkChange(ClusterModel model, ClusterView seen, Step.ChangeVoters step) {
    Catalog catalog = model.catalog;
    Voters voters = catalog.votersOf(step.group());
    require(step.voters().stream().distinct().count() == step.voters().size(), step, "twice");
    require(!step.voters().isEmpty(), step, "no voters");
    for (String id : step.voters()) {
      Node node = catalog.node(id);
      if (!voters.includes(id)) {
        require(voters.next() == null, step, "a second change at once");
        require(seen.isUp(node), step, id + " is not up");
        require(
            step.group().equals(Catalog.GROUP)
                || (step.group().equals(node.shard()) && node.shard().equals(model.copies.get(id))),
            step,
            id + " has no copy");
      }
    }
    for (String id : model.configuration(step.group())) {
      require(
          voters.changingTo(step.voters()).includes(id),
          step,
          id + " would stop while Raft counts on it");
    }
    if (voters.next() == null && !step.group().equals(Catalog.GROUP)) {
      long before = voters.current().stream().map(catalog::node).filter(seen::isUp).count();
      long after = step.voters().stream().map(catalog::node).filter(seen::isUp).count();
      require(
          after >= Math.min(before, catalog.settings().replication())
              || voters.current().size() == 2,
          step,
          "fewer live voters");
    }
  }

  private static Partition idle(Catalog catalog, long datastoreId, long partition, Step step) {
    DatastoreDescriptor datastore = catalog.datastore(datastoreId).orElseThrow();
    require(
        datastore.state() == DatastoreDescriptor.State.READY && !catalog.isBusy(partition),
        step,
        "busy");
    return datastore.partition(partition).orElseThrow();
  }

  private static boolean votesInShard(Catalog catalog, String node) {
    return catalog.shards().values().stream().anyMatch(shard -> shard.voters().includes(node));
  }

  private static void require(boolean holds, Step step, String otherwise) {
    assertThat(holds).as("%s is unsafe: %s", step, otherwise).isTrue();
  }
}
