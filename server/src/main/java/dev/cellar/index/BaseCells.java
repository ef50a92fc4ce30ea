package dev.cellar.index;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Outcome;
import dev.cellar.model.ReadConsistency;
import dev.cellar.routing.Dispatch;
import dev.cellar.routing.ShardRouter;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** Fetches base cells from their leaders, in one batch for each shard. */
record BaseCells(ShardRouter router, DatastoreDescriptor base) {
  /**
   * For each key that was answered, its live cell if it has one. Large bodies leave some keys
   * unanswered, but never all.
   */
  Map<CellKey, Optional<CellVersion>> fetchSome(List<CellKey> keys) {
    if (keys.isEmpty()) {
      return Map.of();
    }
    List<Outcome> outcomes =
        new Dispatch(router)
            .run(
                router.latest(base),
                keys.stream().map(CellOp::get).toList(),
                false,
                ReadConsistency.STRONG);
    Map<CellKey, Optional<CellVersion>> answered = new HashMap<>();
    for (int i = 0; i < keys.size(); i++) {
      if (outcomes.get(i) instanceof Outcome.Found(var cell)) {
        answered.put(keys.get(i), Optional.of(cell));
      } else if (outcomes.get(i) instanceof Outcome.Failed(var problem)) {
        switch (problem.code()) {
          case CELL_NOT_FOUND -> answered.put(keys.get(i), Optional.empty());
          case TOO_LARGE -> {}
          default -> throw problem.exception();
        }
      }
    }
    return answered;
  }

  /** Shows the action each of the cells that is live, with one batch in memory at a time. */
  void forEachLive(Collection<CellKey> keys, Consumer<CellVersion> action) {
    for (List<CellKey> left = new ArrayList<>(keys); !left.isEmpty(); ) {
      Map<CellKey, Optional<CellVersion>> answered = fetchSome(left);
      answered.values().forEach(cell -> cell.ifPresent(action));
      left.removeIf(answered::containsKey);
    }
  }
}
