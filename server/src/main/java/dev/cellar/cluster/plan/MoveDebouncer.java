package dev.cellar.cluster.plan;

import dev.cellar.catalog.Move;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Holds back the first move to a shard until plans have asked for one for a while. Shards take a
 * burst of writes, and report it, a moment apart; moves made on that gap would have to be undone. A
 * pin does not rest on sizes, so it does not wait.
 */
public final class MoveDebouncer {
  static final long MICROS = 3_000_000;

  private final Map<String, Long> wantedSince = new HashMap<>();

  /** The steps to take now. It must see every plan. */
  public List<Step> filter(List<Step> plan, List<Move> underWay, long now) {
    Set<String> targets = new HashSet<>();
    underWay.forEach(move -> targets.add(move.to()));
    for (Step step : plan) {
      if (step instanceof Step.StartMove move) {
        targets.add(move.to());
      }
    }
    wantedSince.keySet().retainAll(targets);
    targets.forEach(shard -> wantedSince.putIfAbsent(shard, now));
    return plan.stream()
        .filter(step ->
            !(step instanceof Step.StartMove move)
                || move.pinned()
                || now - wantedSince.getOrDefault(move.to(), now) >= MICROS)
        .toList();
  }
}
