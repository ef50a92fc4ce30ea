package dev.cellar.cluster.plan;

import dev.cellar.catalog.Node;
import dev.cellar.cluster.plan.Spread.Place;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Exchanges voters for free nodes until no exchange spreads a group better over zones and racks.
 */
final class SpreadRepair {
  /** One voter's place going to another node. */
  record Swap(GroupView group, Node leaver, Node joiner, String reason) {
    void carryOut(PlanBuilder plan) {
      if (group.shard() != null) {
        plan.enlist(joiner, group, reason);
      }
      if (group.isReady(joiner)) {
        List<Node> voters = new ArrayList<>(group.members());
        voters.remove(leaver);
        voters.add(joiner);
        plan.changeVoters(group, voters, reason);
      } else if (group.id().equals(joiner.shard())) {
        plan.hold(
            "%s is copying %s to take the place of %s"
                .formatted(joiner.id(), group.id(), leaver.id()));
      }
    }
  }

  /** Exchanges that harm no shard, starting with {@code first}, after which a node is free. */
  private record Chain(Node freed, @Nullable Swap first, List<String> shards) {}

  private SpreadRepair() {}

  /** Returns how many free nodes it took. Each of them will free another. */
  static int plan(PlanBuilder plan, List<GroupView> sound) {
    int before = plan.free.size();
    List<GroupView> lasting = sound.stream().filter(shard -> !shard.draining()).toList();
    List<GroupView> waiting = new ArrayList<>();
    for (GroupView shard : lasting) {
      bestSwap(shard, plan.freeStandbysOf(shard))
          .ifPresentOrElse(swap -> swap.carryOut(plan), () -> waiting.add(shard));
    }
    for (GroupView shard : waiting) {
      bestSwap(shard, plan.free).ifPresent(swap -> swap.carryOut(plan));
    }
    boolean quiet = plan.shards.stream().allMatch(shard -> shard.voters().next() == null);
    if (plan.free.size() == before && quiet) {
      detour(plan, lasting).ifPresent(swap -> swap.carryOut(plan));
    }
    return before - plan.free.size();
  }

  static Optional<Swap> bestSwap(GroupView group, Collection<Node> candidates) {
    Swap best = null;
    int bestGain = 0;
    for (Node joiner : candidates) {
      for (Node leaver : leadersLast(group)) {
        int gain = Spread.gain(group.members(), leaver, Place.of(joiner));
        if (gain > bestGain) {
          bestGain = gain;
          String reason =
              joiner.id() + " spreads the voters over zones and racks better than " + leaver.id();
          best = new Swap(group, leaver, joiner, reason);
        }
      }
    }
    return Optional.ofNullable(best);
  }

  /**
   * No free node helps, but one may free a voter elsewhere that does. Finds the shortest such chain
   * and returns its first exchange, after which the rest is a shorter one.
   */
  private static Optional<Swap> detour(PlanBuilder plan, List<GroupView> shards) {
    Set<Place> seen = new HashSet<>();
    Queue<Chain> chains = new ArrayDeque<>();
    plan.free.stream()
        .sorted(Comparator.comparing(Node::zone).thenComparing(Node::rack))
        .filter(node -> seen.add(Place.of(node)))
        .forEach(node -> chains.add(new Chain(node, null, List.of())));
    while (!chains.isEmpty()) {
      Chain chain = chains.remove();
      Place place = Place.of(chain.freed());
      for (GroupView shard : shards) {
        if (chain.shards().contains(shard.id())) {
          continue;
        }
        for (Node leaver : shard.members()) {
          int gain = Spread.gain(shard.members(), leaver, place);
          if (gain > 0) {
            return Optional.ofNullable(chain.first());
          }
          if (gain == 0 && seen.add(Place.of(leaver))) {
            List<String> used = new ArrayList<>(chain.shards());
            used.add(shard.id());
            Swap first =
                chain.first() == null ? opening(plan, shard, leaver, place) : chain.first();
            chains.add(new Chain(leaver, first, used));
          }
        }
      }
    }
    return Optional.empty();
  }

  private static Swap opening(PlanBuilder plan, GroupView shard, Node leaver, Place place) {
    Node joiner =
        plan.free.stream()
            .filter(node -> Place.of(node).equals(place))
            .min(Comparator.comparing(node -> !shard.id().equals(node.shard())))
            .orElseThrow();
    return new Swap(
        shard, leaver, joiner, "another shard needs a node from the rack of " + leaver.id());
  }

  private static List<Node> leadersLast(GroupView group) {
    List<Node> members = new ArrayList<>(group.members().reversed());
    members.sort(Comparator.comparing(node -> node.id().equals(group.leader())));
    return members;
  }
}
