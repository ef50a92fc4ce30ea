package dev.cellar.shard.retention;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Condition;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Erasure;
import dev.cellar.model.Partitioning;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.Snapshot;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.Rig;
import dev.cellar.shard.retention.ListingHolds.Hold;
import dev.cellar.shard.retention.ListingHolds.Purged;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.Sequencer;
import dev.cellar.shard.state.DatastoreDefinition;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ListingHoldsTest {
  private final Rig rig = new Rig();
  private final Sequencer sequencer = rig.leadAlone();

  @AfterEach
  void close() {
    sequencer.close();
    rig.close();
  }

  @Test
  void aPurgeWaitsForAHoldAndThenSpoilsOnlyEarlierSnapshots() {
    put("k");
    long start = now();
    hold(start, Long.MAX_VALUE);
    put("k");
    List<CellVersion> cells = rig.cells();
    long replaced = cells.getLast().position();
    var removal =
        new Removal(
            Rig.DATASTORE,
            partition(),
            cells.subList(0, 1),
            List.of(),
            List.of(),
            0,
            new Purged(replaced, 0));

    assertThat(sequencer.submit(removal, Deadline.inMillis(60_000))).isFalse();
    ListingHolds.check(partition(), new Snapshot(start, start, false));

    commit(context -> ListingHolds.release(context, Rig.DATASTORE, partition(), replaced));
    assertThat(sequencer.submit(removal, Deadline.inMillis(60_000))).isTrue();
    assertThatThrownBy(
            () -> ListingHolds.check(partition(), new Snapshot(replaced - 1, replaced, false)))
        .hasMessageContaining("purged");
    ListingHolds.check(partition(), new Snapshot(replaced, replaced, false));
  }

  @Test
  void aHoldKeepsAnExpiredVersionButNotTheDeleteOfAnErasure() {
    hold(10, Long.MAX_VALUE);
    var rules = ExpiredVersions.of(rig.store.state().datastore(Rig.DATASTORE), partition(), now());
    CellVersion tombstone = new CellVersion(Rig.key("k"), 1, 2, 5, 20, 0, null);

    assertThat(rules.due(tombstone)).isFalse();
    assertThat(rules.due(Erasure.detach(tombstone))).isTrue();
  }

  @Test
  void holdsAreSharedAndLapse() {
    long hour = now() + 3_600_000_000L;
    hold(10, hour);
    hold(20, hour);
    hold(30, hour + 1);

    assertThat(ListingHolds.of(partition()).holds())
        .containsExactly(new Hold(10, hour), new Hold(30, hour + 1));
    assertThat(ListingHolds.horizon(partition(), hour - 1)).isEqualTo(10);
    assertThat(ListingHolds.horizon(partition(), hour)).isEqualTo(30);
    assertThat(ListingHolds.horizon(partition(), hour + 1)).isEqualTo(hour + 1);
  }

  @Test
  void overwritesCountTowardsTheBoundAndNewCellsDoNot() {
    var keepOne = new DatastoreSettings(Partitioning.RANGE, 1, null, 1L << 30, 0, 1);
    commit(context ->
        context.emit(new Effect.Define(new DatastoreDefinition(Rig.DATASTORE, "t", 2, keepOne))));
    long start = now();
    hold(start, Long.MAX_VALUE);
    HoldLimit limit = new HoldLimit(5000);
    for (int i = 0; i < 8; i++) {
      put("k" + i);
    }
    for (int i = 0; i < 4; i++) {
      put("k0");
      assertThat(releaseBefore(limit)).isZero();
    }
    put("k0");
    assertThat(releaseBefore(limit)).isStrictlyBetween(start, now());

    commit(context -> ListingHolds.release(context, Rig.DATASTORE, partition(), context.now()));
    put("k0");
    assertThat(releaseBefore(limit)).isZero();
  }

  private long releaseBefore(HoldLimit limit) {
    ReadView view =
        new ReadView(rig.store, rig.store.latest(), ReadConsistency.STRONG, now(), now());
    return limit.measure(view, Rig.DATASTORE, _ -> new Expiry()).releaseBefore();
  }

  private void put(String row) {
    Rig.decide(
        sequencer, false, CellOp.put(Rig.key(row), Bytes.utf8("1".repeat(1000)), Condition.NONE));
  }

  private void hold(long from, long until) {
    commit(
        context -> ListingHolds.hold(context, Rig.DATASTORE, partition(), new Hold(from, until)));
  }

  private void commit(Consumer<DecisionContext> work) {
    sequencer.submit(
        context -> {
          work.accept(context);
          return true;
        },
        Deadline.inMillis(60_000));
  }

  private long now() {
    return rig.store.state().clock();
  }

  private PartitionState partition() {
    return rig.store.state().owned(Rig.DATASTORE).getFirst();
  }
}
