package dev.cellar.shard.partitions;

import static dev.cellar.shard.Rig.CATALOG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.catalog.Move;
import dev.cellar.catalog.Split;
import dev.cellar.error.ProblemException;
import dev.cellar.model.TokenRange;
import dev.cellar.shard.Rig;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

/** What may be deleted, and what a survivor owns, when shards and the map disagree. */
class OwnershipTest {
  private static final TokenRange LOWER = new TokenRange(Bytes.EMPTY, Bytes.utf8("m"));
  private static final TokenRange UPPER = new TokenRange(Bytes.utf8("m"), null);
  private static final PartitionState WHOLE = PartitionState.empty(2, TokenRange.ALL);

  @Test
  void aCopyIsKeptUntilAWorkingShardOwnsAllThatItDoes() {
    ShardState copy = stateWith(WHOLE);
    PartitionState lower = PartitionState.empty(3, LOWER);

    assertThat(Ownership.whyKeep(copy, CATALOG, this::silent))
        .get()
        .asString()
        .contains("s1 has no leader");
    assertThat(Ownership.whyKeep(copy, CATALOG, owning(lower)))
        .get()
        .asString()
        .contains("partition 2 of t");
    assertThat(Ownership.whyKeep(copy, CATALOG, owning(lower, PartitionState.empty(4, UPPER))))
        .isEmpty();
    assertThat(Ownership.whyKeep(copy, CATALOG.edit().removeDatastore("t").done(), this::silent))
        .isEmpty();
  }

  @Test
  void aSurvivorGivesUpAPartitionOnlyToAShardThatOwnsIt() {
    ShardState survivor = stateWith(WHOLE);

    assertThat(aligned("s2", survivor, owning())).containsExactly(WHOLE);
    assertThat(aligned("s2", survivor, owning(WHOLE))).noneMatch(PartitionState::owned);
    assertThatThrownBy(() -> aligned("s2", survivor, this::silent)).hasMessage("no leader");
  }

  @Test
  void aSurvivorDoesNotClaimWhatLeftItInLostHistory() {
    PartitionState lower = PartitionState.empty(3, LOWER);
    PartitionState left =
        WHOLE.in(PartitionState.Status.RELEASED, new PartitionState.Transfer(9, "s2"));

    assertThat(aligned("s1", stateWith(lower), this::silent)).containsExactly(lower);
    assertThat(aligned("s1", stateWith(left), owning(WHOLE))).containsExactly(left);
    assertThat(aligned("s1", stateWith(left), owning())).containsExactly(WHOLE);
  }

  @Test
  void workUnderWayIsNotMistakenForLostHistory() {
    Ownership arrived = Ownership.of(stateWith(WHOLE));
    Ownership halves =
        Ownership.of(stateWith(PartitionState.empty(3, LOWER), PartitionState.empty(4, UPPER)));
    Move move = new Move(9, Rig.DATASTORE, 2, "s1", "s2", Move.Phase.COPYING);
    Split split = new Split(Rig.DATASTORE, 2, UPPER.from(), 3, 4);

    assertThat(arrived.unmapped(CATALOG, "s1")).isEmpty();
    assertThat(arrived.unmapped(CATALOG, "s2")).hasSize(1);
    assertThat(arrived.unmapped(CATALOG.edit().put(move).done(), "s2")).isEmpty();
    assertThat(halves.unmapped(CATALOG, "s1")).hasSize(2);
    assertThat(halves.unmapped(CATALOG.edit().put(split).done(), "s1")).isEmpty();
  }

  private static List<PartitionState> aligned(
      String shard, ShardState survivor, Function<String, Ownership> census) {
    return new StateReconciliation(CATALOG, shard, census)
        .align(survivor)
        .datastore(Rig.DATASTORE)
        .parts();
  }

  private Ownership silent(String shard) {
    throw ProblemException.unavailable("no leader");
  }

  private static Function<String, Ownership> owning(PartitionState... parts) {
    return _ -> Ownership.of(stateWith(parts));
  }

  private static ShardState stateWith(PartitionState... parts) {
    return ShardState.EMPTY.with(DatastoreState.of(Rig.DEFINITION, List.of(parts)));
  }
}
