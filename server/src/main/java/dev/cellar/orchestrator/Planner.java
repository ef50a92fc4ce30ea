package dev.cellar.orchestrator;

import java.util.List;

/** Decides what the cluster does next, from what is known of it and nothing else. */
public final class Planner {
  private Planner() {}

  /**
   * Restores replication, keeps the reserve, forms shards and balances, in that order of claim. The
   * steps are safe to apply together, in order.
   */
  public static List<Step> plan(ClusterView view) {
    if (isStillListening(view)) {
      return List.of(new Step.Hold("the orchestrator has just taken over and awaits heartbeats"));
    }
    Draft draft = new Draft(view);
    Repair.catalog(draft);
    List<Group> sound = Repair.shards(draft);
    Repair.release(draft);
    Growth.plan(draft, sound);
    Holdings holdings = new Holdings(draft);
    Relocation.plan(draft, holdings);
    new Balancer(draft, holdings).plan();
    return List.copyOf(draft.steps);
  }

  private static boolean isStillListening(ClusterView view) {
    return view.now() - view.listeningSince() < ClusterView.SUSPECT_MICROS
        && view.catalog().nodes().values().stream()
            .anyMatch(node -> view.liveness(node) == ClusterView.Liveness.SUSPECT);
  }
}
