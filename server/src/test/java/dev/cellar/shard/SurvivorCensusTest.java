package dev.cellar.shard;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.catalog.Catalog;
import dev.cellar.model.TokenRange;
import dev.cellar.shard.partitions.Ownership;
import dev.cellar.shard.partitions.StateReconciliation;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

/** Two survivors, neither of which leads yet, settle who owns a partition that is mapped to s1. */
class SurvivorCensusTest {
  private static final PartitionState OWNED = PartitionState.empty(2, TokenRange.ALL);
  private static final PartitionState.Transfer MOVE = new PartitionState.Transfer(9, "s2");
  private static final Catalog REBUILT = Rig.CATALOG.edit().skipLostHistory().done();

  @Test
  void theTargetOfALostMoveKeepsWhatItTookOver() {
    assertThat(owners(List.of(OWNED.in(PartitionState.Status.FENCED, MOVE)), List.of(OWNED)))
        .containsExactly("s2");
    assertThat(owners(List.of(OWNED.in(PartitionState.Status.RELEASED, MOVE)), List.of(OWNED)))
        .containsExactly("s2");
    assertThat(owners(List.of(), List.of(OWNED))).containsExactly("s2");
  }

  @Test
  void otherwiseTheMapDecides() {
    assertThat(owners(List.of(OWNED), List.of(OWNED))).containsExactly("s1");
    assertThat(owners(List.of(OWNED.in(PartitionState.Status.RELEASED, MOVE)), List.of()))
        .containsExactly("s1");
    assertThat(owners(List.of(), List.of())).containsExactly("s1");
  }

  private static List<String> owners(List<PartitionState> first, List<PartitionState> second) {
    Map<String, ShardState> survivors = Map.of("s1", stateWith(first), "s2", stateWith(second));
    Function<String, Ownership> census =
        StateReconciliation.census(
            REBUILT,
            shard -> Optional.of(survivors.get(shard)),
            shard -> {
              throw new AssertionError(shard + " has no leader");
            });
    return survivors.keySet().stream()
        .filter(shard ->
            new StateReconciliation(REBUILT, shard, census)
                .align(survivors.get(shard)).datastore(Rig.DATASTORE).parts().stream()
                    .anyMatch(PartitionState::owned))
        .toList();
  }

  private static ShardState stateWith(List<PartitionState> parts) {
    return ShardState.EMPTY.with(DatastoreState.of(Rig.DEFINITION, parts));
  }
}
