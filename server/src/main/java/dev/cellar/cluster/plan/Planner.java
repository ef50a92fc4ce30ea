package dev.cellar.cluster.plan;

import java.util.List;

/** Decides what the cluster does next, from what is known of it and nothing else. */
public final class Planner {
  private Planner() {}

  /**
   * Restores replication, keeps the reserve, forms shards and balances, in that order of claim. The
   * steps are safe to apply together, in order.
   */
  public static List<Step> plan(ClusterView view) {
    return plan(view, true);
  }

  /** Without {@code partitions} it plans no moves or splits, and so need not look at each one. */
  public static List<Step> plan(ClusterView view, boolean partitions) {
    if (isStillListening(view)) {
      return List.of(new Step.Hold("the orchestrator has just taken over and awaits heartbeats"));
    }
    PlanBuilder plan = new PlanBuilder(view);
    VoterRepair.catalog(plan);
    List<GroupView> sound = VoterRepair.shards(plan);
    VoterRepair.release(plan);
    Growth.plan(plan, sound);
    if (partitions) {
      ShardLoads loads = new ShardLoads(plan);
      Relocation.plan(plan, loads);
      new Balancer(plan, loads).plan();
    }
    return List.copyOf(plan.steps);
  }

  private static boolean isStillListening(ClusterView view) {
    return view.justTookOver()
        && view.catalog().nodes().values().stream()
            .anyMatch(node -> view.liveness(node) == ClusterView.Liveness.SUSPECT);
  }
}
