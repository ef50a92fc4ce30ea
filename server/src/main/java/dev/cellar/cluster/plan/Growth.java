package dev.cellar.cluster.plan;

import dev.cellar.catalog.ClusterSettings;
import dev.cellar.catalog.Node;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Uses the nodes that repair has left: for the reserve, and in whole groups for new shards. */
final class Growth {
  private Growth() {}

  static void plan(PlanBuilder plan, List<GroupView> sound) {
    ClusterSettings settings = plan.catalog.settings();
    int shards = plan.lastingShards();
    // Nodes are kept back for voters that are missing or may turn out to be dead.
    long owed = plan.shards.stream().mapToLong(shard -> owed(plan, shard)).sum();
    long lacking;
    while (true) {
      lacking =
          settings.replication() + Reserve.wanted(settings, shards + 1) + owed - plan.free.size();
      if (lacking > 0) {
        break;
      }
      List<Node> founders = Spread.choose(List.of(), plan.free, settings.replication());
      founders.forEach(plan.free::remove);
      String reason = "replication and the reserve do not need them";
      plan.steps.add(new Step.FormShard(GroupView.ids(founders), reason));
      shards++;
    }
    int swapping = SpreadRepair.plan(plan, sound);
    int reserve = Reserve.wanted(settings, shards);
    keepReserve(plan, reserve - swapping - plan.keptStandbys());
    if (sound.size() < plan.shards.size()) {
      return;
    }
    int unfilled = reserve - swapping - plan.free.size();
    if (unfilled > 0) {
      plan.hold(moreNodes(unfilled, "fill") + " the reserve of " + reserve);
    }
    plan.hold(moreNodes(lacking, "make") + " " + Phrases.nthShard(shards + 1));
  }

  private static String moreNodes(long count, String verb) {
    return Phrases.count(count, "more node") + " " + verb + (count == 1 ? "s" : "");
  }

  /** Repair has already taken nodes for the voters that a working shard is known to have lost. */
  private static long owed(PlanBuilder plan, GroupView shard) {
    long up = shard.staying().stream().filter(plan.view::isUp).count();
    boolean repaired = shard.works() && shard.voters().next() == null;
    if (repaired) {
      return shard.staying().size() - up;
    }
    long coming = shard.target().stream().filter(plan.view::isUp).filter(shard::stays).count();
    return Math.max(0, shard.wanted() - coming);
  }

  /** Has spares follow the shards with the fewest standbys, until the reserve is at work. */
  private static void keepReserve(PlanBuilder plan, int reserve) {
    Map<String, Integer> standbys = new HashMap<>();
    for (Node node : plan.free) {
      if (node.shard() != null) {
        standbys.merge(node.shard(), 1, Integer::sum);
      }
    }
    List<GroupView> shards =
        plan.shards.stream().filter(it -> it.works() && !it.draining()).toList();
    List<Node> spares = plan.free.stream().filter(node -> node.shard() == null).toList();
    int following = plan.free.size() - spares.size();
    for (Node spare : spares.subList(0, Math.clamp(reserve - following, 0, spares.size()))) {
      shards.stream()
          .min(
              Comparator.<GroupView>comparingInt(shard -> standbys.getOrDefault(shard.id(), 0))
                  .thenComparingInt(
                      shard -> Spread.crowding(Spread.Place.of(spare), shard.members())))
          .ifPresent(shard -> {
            standbys.merge(shard.id(), 1, Integer::sum);
            plan.steps.add(new Step.Assign(spare.id(), shard.id(), "it is part of the reserve"));
          });
    }
  }
}
