package dev.cellar.cluster.plan;

import dev.cellar.catalog.Node;
import dev.cellar.leaderless.ring.RingState;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Shares out the free nodes among the groups that lack voters, and clears away those that left. */
final class VoterRepair {
  /** A dead node stays in the status for this long after it was replaced. */
  private static final long REMEMBER_DEAD_MICROS = 3_600_000_000L;

  private VoterRepair() {}

  /** Returns the shards that need no repair. */
  static List<GroupView> shards(PlanBuilder plan) {
    List<GroupView> open = new ArrayList<>();
    for (GroupView shard : plan.shards) {
      if (!new Membership(plan, shard).isBusy()) {
        open.add(shard);
      }
    }
    List<GroupView> needy =
        open.stream()
            .filter(shard -> !shard.isSound())
            .sorted(Comparator.comparingInt(shard -> shard.staying().size()))
            .toList();
    Map<String, List<Node>> recruits = new LinkedHashMap<>();
    // A shard's own standbys need no copy, so no other shard may take them first.
    needy.forEach(shard -> recruit(plan, shard, plan.freeStandbysOf(shard), recruits, false));
    needy.forEach(shard -> recruit(plan, shard, ownFirst(plan, shard), recruits, false));
    // What is left lets a lone voter's second node follow until there is a third.
    needy.forEach(shard -> recruit(plan, shard, plan.freeStandbysOf(shard), recruits, true));
    needy.forEach(shard -> recruit(plan, shard, ownFirst(plan, shard), recruits, true));
    for (GroupView shard : needy) {
      new Membership(plan, shard).repair(recruits.getOrDefault(shard.id(), List.of()));
    }
    return open.stream().filter(GroupView::isSound).toList();
  }

  static void catalog(PlanBuilder plan) {
    GroupView catalog = GroupView.ofCatalog(plan.view);
    Membership membership = new Membership(plan, catalog);
    if (membership.isBusy()) {
      return;
    }
    List<Node> candidates =
        plan.catalog.nodesWhere(it -> plan.isAvailable(it) && !catalog.voters().includes(it.id()));
    if (catalog.isSound()) {
      SpreadRepair.bestSwap(catalog, candidates).ifPresent(swap -> swap.carryOut(plan));
    } else {
      List<Node> staying = catalog.staying();
      membership.repair(Spread.choose(staying, candidates, catalog.wanted() - staying.size()));
    }
  }

  /** Lets go of the nodes that vote nowhere and are drained or dead. */
  static void release(PlanBuilder plan) {
    ClusterView view = plan.view;
    Set<String> onRing = RingState.of(plan.catalog).map(RingState::ids).orElse(Set.of());
    Set<String> awaited = RingState.of(plan.catalog).map(RingState::awaited).orElse(Set.of());
    long forgetAfter = plan.catalog.settings().deadAfterMicros() + REMEMBER_DEAD_MICROS;
    for (Node node : plan.catalog.nodes().values()) {
      if (plan.votesInShard(node) || plan.catalog.voters().includes(node.id())) {
        continue;
      }
      boolean dispensable = view.isGone(node) && !plan.mayHoldLastCopy(node);
      boolean draining = node.standing() == Node.Standing.DRAINING;
      boolean holdsReplicas = onRing.contains(node.id());
      if (draining && holdsReplicas && !view.isGone(node)) {
        plan.hold(node.id() + " stays until other nodes have taken over its leaderless partitions");
      } else if (draining && awaited.contains(node.id())) {
        plan.hold(
            node.id()
                + " may have the only copy of leaderless writes; start it, or drain it again to give those up");
      } else if (draining && !view.isGone(node) && plan.mayHoldLastCopy(node)) {
        plan.hold(node.id() + " stays while a stopped shard may need its copy");
      } else if (draining) {
        plan.steps.add(new Step.Forget(node.id(), "it is drained"));
      } else if (node.standing() == Node.Standing.LOST) {
        plan.steps.add(new Step.Forget(node.id(), "another node has taken its address"));
      } else if (dispensable && view.silence(node) > forgetAfter && !holdsReplicas) {
        plan.steps.add(new Step.Forget(node.id(), "it has been dead for an hour"));
      } else if (dispensable && node.shard() != null) {
        plan.steps.add(new Step.Assign(node.id(), null, "it is dead"));
      }
    }
  }

  private static List<Node> ownFirst(PlanBuilder plan, GroupView shard) {
    return plan.free.stream()
        .sorted(Comparator.comparing(node -> !shard.id().equals(node.shard())))
        .toList();
  }

  private static void recruit(
      PlanBuilder plan,
      GroupView shard,
      List<Node> candidates,
      Map<String, List<Node>> recruits,
      boolean evenToWait) {
    List<Node> found = recruits.computeIfAbsent(shard.id(), id -> new ArrayList<>());
    List<Node> group = new ArrayList<>(shard.staying());
    group.addAll(found);
    List<Node> chosen = new ArrayList<>();
    for (boolean ready : List.of(true, false)) {
      List<Node> some = candidates.stream().filter(node -> shard.isReady(node) == ready).toList();
      List<Node> best = Spread.choose(group, some, shard.wanted() - group.size());
      chosen.addAll(best);
      group.addAll(best);
    }
    if (shard.members().size() == 1 && group.size() == 2 && shard.wanted() > 2 && !evenToWait) {
      return;
    }
    String reason =
        "%s has %d of %s"
            .formatted(shard.id(), shard.staying().size(), Phrases.count(shard.wanted(), "voter"));
    chosen.forEach(node -> plan.enlist(node, shard, reason));
    found.addAll(chosen);
  }
}
