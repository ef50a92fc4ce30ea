package dev.cellar.cluster.plan;

import static java.util.Comparator.comparing;

import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeReport;
import dev.cellar.util.Durations;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Decides one group's next voters.
 *
 * <p>Invariant: every configuration on the way to them has a majority that is up, in whichever
 * order the leader removes voters after it has added the new ones.
 */
final class Membership {
  private final PlanBuilder plan;
  private final ClusterView view;
  private final GroupView group;

  Membership(PlanBuilder plan, GroupView group) {
    this.plan = plan;
    this.view = plan.view;
    this.group = group;
  }

  /** Deals with a group that cannot start a change now, and returns whether it is one. */
  boolean isBusy() {
    if (group.voters().next() != null && (group.shard() == null || group.leader() != null)) {
      watchChange();
    } else if (group.lostMajority()) {
      plan.hold(Warnings.lostMajority(group));
    } else if (!group.works()) {
      plan.hold("%s has no leader, so it is left as it is".formatted(group.name()));
    } else if (configurationDiffers()) {
      plan.changeVoters(
          group, group.members(), "its Raft configuration differs from the catalog's record");
    } else {
      return false;
    }
    return true;
  }

  /** Moves the group towards the wanted number of voters with the nodes found for it. */
  void repair(List<Node> recruits) {
    List<Node> ready = recruits.stream().filter(group::isReady).toList();
    List<Node> leaving =
        group.members().stream()
            .filter(node -> !group.stays(node))
            .sorted(comparing(node -> !view.isUp(node)))
            .toList();
    List<Node> target = new ArrayList<>(group.staying());
    target.addAll(ready);
    while (target.size() > group.wanted()) {
      target.remove(leastNeeded(target));
    }
    // A voter stays on the list until it has a successor: it may yet come back.
    int size = Math.min(group.members().size(), group.wanted());
    leaving.stream().limit(Math.max(0, size - target.size())).forEach(target::add);
    long live = Math.min(group.members().stream().filter(view::isUp).count(), group.wanted());
    for (Node leaver : leaving) {
      if (view.isUp(leaver)
          && !target.contains(leaver)
          && target.stream().filter(view::isUp).count() < live) {
        target.add(leaver);
      }
    }
    if (target.size() == 2 && group.wanted() != 2) {
      if (group.members().size() == 1) {
        target.clear();
        target.addAll(group.members());
      } else if (recruits.isEmpty() && lostItsThird() && target.stream().allMatch(view::isUp)) {
        target.remove(leastNeeded(target));
      }
    }
    if (!survivesEveryOrder(group.members(), target)) {
      group.members().stream()
          .filter(it -> view.isUp(it) && !target.contains(it))
          .forEach(target::add);
    }
    if (Set.copyOf(target).equals(Set.copyOf(group.members()))) {
      explainWait(recruits);
    } else {
      plan.changeVoters(group, target, reasonFor(target));
    }
  }

  private boolean configurationDiffers() {
    return group.reportIsCurrent()
        && configuration()
            .filter(voters -> !Set.copyOf(voters).equals(Set.copyOf(group.voters().current())))
            .isPresent();
  }

  private Optional<List<String>> configuration() {
    return group
        .leaderReplica()
        .map(NodeReport.Replica::voters)
        .filter(voters -> !voters.isEmpty());
  }

  /**
   * Amends a change that a failure has overtaken. Every live node that Raft has taken in stays,
   * since a node that the catalog drops stops voting at once.
   */
  private void watchChange() {
    List<String> inRaft = configuration().orElse(group.voters().current());
    List<Node> target = group.target();
    List<Node> involved =
        group.voters().all().stream()
            .map(plan.catalog::node)
            .filter(node -> inRaft.contains(node.id()) || target.contains(node))
            .toList();
    // The catalog's configuration is not reported, so an undone change may be taking a voter back.
    boolean takingBack = group.shard() == null && target.containsAll(group.members());
    List<Node> stuck =
        target.stream()
            .filter(node ->
                inRaft.contains(node.id()) ? takingBack && view.isGone(node) : !view.isUp(node))
            .toList();
    List<Node> keepingTheLive =
        involved.stream().filter(node -> view.isUp(node) || target.contains(node)).toList();
    if (!stuck.isEmpty()) {
      plan.changeVoters(
          group,
          involved.stream().filter(node -> !stuck.contains(node)).toList(),
          Phrases.list(GroupView.ids(stuck)) + " went silent while joining");
    } else if (keepingTheLive.size() > target.size() && !survivesEveryOrder(involved, target)) {
      plan.changeVoters(group, keepingTheLive, "a voter went silent, so no live one can leave");
    } else {
      plan.hold(group.name() + " is changing its voters to " + Phrases.list(GroupView.ids(target)));
    }
  }

  /** Two voters that are left of a growth to three go back to one; two that were asked for stay. */
  private boolean lostItsThird() {
    return group.shard() == null
        || plan.catalog.nodesOf(group.id()).stream()
            .anyMatch(node -> !plan.votesInShard(node) && !view.isUp(node));
  }

  private Node leastNeeded(List<Node> voters) {
    return voters.reversed().stream()
        .min(
            comparing(view::isUp)
                .thenComparingInt(node -> -Spread.crowding(Spread.Place.of(node), voters))
                .thenComparing(node -> node.id().equals(group.leader())))
        .orElseThrow();
  }

  /** The worst order removes every live leaver while the silent ones still count. */
  private boolean survivesEveryOrder(List<Node> present, List<Node> target) {
    long up = target.stream().filter(view::isUp).count();
    return up > present.stream().filter(node -> !view.isUp(node)).count();
  }

  private String reasonFor(List<Node> target) {
    List<String> causes =
        group.members().stream()
            .filter(node -> !target.contains(node) && !group.stays(node))
            .map(node -> node.id() + (view.isGone(node) ? " is dead" : " is draining"))
            .toList();
    if (!causes.isEmpty()) {
      return Phrases.list(causes);
    }
    return target.size() == 1 && group.wanted() > 2
        ? "two voters stop when either does, and there is no third"
        : "it has %s and should have %d"
            .formatted(Phrases.count(group.members().size(), "voter"), group.wanted());
  }

  private void explainWait(List<Node> recruits) {
    int missing = group.wanted() - group.staying().size() - recruits.size();
    if (missing > 0) {
      boolean canMerge = plan.lastingShards() > 1 && group.members().size() < group.wanted();
      plan.hold(
          "%s needs %s to have %s%s"
              .formatted(
                  group.name(),
                  Phrases.count(missing, "more node"),
                  Phrases.count(group.wanted(), "live voter"),
                  canMerge && group.shard() != null ? "; add nodes or drain a shard" : ""));
    }
    recruits.stream()
        .filter(node -> !group.isReady(node) && group.id().equals(node.shard()))
        .forEach(node -> plan.hold("%s is copying %s".formatted(node.id(), group.name())));
    for (Node voter : group.staying()) {
      if (!view.isUp(voter)) {
        String fate =
            view.inMaintenance(voter)
                ? "is not replaced while it is in maintenance"
                : "is replaced once that has lasted "
                    + Durations.formatMicros(plan.catalog.settings().deadAfterMicros());
        plan.hold("%s of %s is silent, and %s".formatted(voter.id(), group.name(), fate));
      }
    }
  }
}
