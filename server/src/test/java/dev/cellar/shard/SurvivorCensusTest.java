package dev.cellar.shard;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Datastore;
import dev.cellar.catalog.Partition;
import dev.cellar.catalog.Shard;
import dev.cellar.catalog.Voters;
import dev.cellar.cell.TokenRange;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

/** Two survivors, neither of which leads yet, settle who owns a partition that is mapped to s1. */
class SurvivorCensusTest {
  private static final Part OWNED = Part.empty(2, TokenRange.ALL);
  private static final Part.Transfer MOVE = new Part.Transfer(9, "s2");
  private static final Catalog REBUILT =
      Catalog.founded("c", "a", "", "")
          .edit()
          .skipLostHistory()
          .put(new Shard("s2", Voters.foundedBy(List.of("n2")), false))
          .put(
              new Datastore(
                  Rig.DATASTORE,
                  "t",
                  0,
                  Datastore.State.READY,
                  1,
                  Rig.DEFINITION.settings(),
                  Map.of(),
                  List.of(new Partition(2, TokenRange.ALL, "s1", null))))
          .done();

  @Test
  void theTargetOfALostMoveKeepsWhatItTookOver() {
    assertThat(owners(List.of(OWNED.in(Part.Status.FENCED, MOVE)), List.of(OWNED)))
        .containsExactly("s2");
    assertThat(owners(List.of(OWNED.in(Part.Status.RELEASED, MOVE)), List.of(OWNED)))
        .containsExactly("s2");
    assertThat(owners(List.of(), List.of(OWNED))).containsExactly("s2");
  }

  @Test
  void otherwiseTheMapDecides() {
    assertThat(owners(List.of(OWNED), List.of(OWNED))).containsExactly("s1");
    assertThat(owners(List.of(OWNED.in(Part.Status.RELEASED, MOVE)), List.of()))
        .containsExactly("s1");
    assertThat(owners(List.of(), List.of())).containsExactly("s1");
  }

  private static List<String> owners(List<Part> first, List<Part> second) {
    Map<String, ShardState> survivors = Map.of("s1", holding(first), "s2", holding(second));
    Function<String, Ownership> census =
        Recovery.census(
            REBUILT,
            shard -> Optional.of(survivors.get(shard)),
            shard -> {
              throw new AssertionError(shard + " has no leader");
            });
    return survivors.keySet().stream()
        .filter(shard ->
            new Recovery(REBUILT, shard, census)
                .align(survivors.get(shard)).holding(Rig.DATASTORE).parts().stream()
                    .anyMatch(Part::owned))
        .toList();
  }

  private static ShardState holding(List<Part> parts) {
    return ShardState.EMPTY.with(Holding.of(Rig.DEFINITION, parts));
  }
}
