package dev.cellar.cluster.control;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Shard;
import dev.cellar.cluster.plan.ClusterView;
import dev.cellar.cluster.plan.Step;
import java.util.ArrayList;
import java.util.List;

/**
 * Says in which rounds the orchestrator looks at every partition, to sum sizes and to plan moves
 * and splits. The more partitions there are, the less often, so that it takes a fixed share of the
 * time. A cluster in which nothing changes is looked at more rarely still.
 */
final class PartitionReview {
  private static final long MICROS_PER_PARTITION = 100;

  /** The pause is this much shorter while partitions move or split, and longer while all rests. */
  private static final long FACTOR = 10;

  private static final long LONGEST_MICROS = 60_000_000;

  private List<Object> reviewed = List.of();
  private long reviewedAt;
  private boolean acting;

  boolean due(ClusterView view, long now) {
    Catalog catalog = view.catalog();
    long partitions = catalog.shards().keySet().stream().mapToLong(catalog::partitionsOn).sum();
    long pause = partitions * MICROS_PER_PARTITION;
    if (acting || !catalog.moves().isEmpty() || !catalog.splits().isEmpty()) {
      pause /= FACTOR;
    } else if (reviewed.equals(inputs(view))) {
      pause *= FACTOR; // Time alone can call for a move, as when the move window opens.
    }
    return reviewed.isEmpty() || now - reviewedAt >= Math.min(pause, LONGEST_MICROS);
  }

  void done(ClusterView view, List<Step> plan, long now) {
    reviewed = inputs(view);
    reviewedAt = now;
    acting = plan.stream().anyMatch(step -> !(step instanceof Step.Hold));
  }

  private static List<Object> inputs(ClusterView view) {
    List<Object> inputs = new ArrayList<>(List.of(view.catalog().epoch()));
    view.catalog().nodes().values().forEach(node -> inputs.add(view.liveness(node)));
    for (Shard shard : view.catalog().shards().values()) {
      inputs.add(view.leader(shard));
      inputs.add(view.loads(shard));
    }
    return inputs;
  }
}
