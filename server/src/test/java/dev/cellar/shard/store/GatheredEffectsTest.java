package dev.cellar.shard.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.shard.Rig;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.Sequencer;
import dev.cellar.shard.state.Effect;
import dev.cellar.sql.Slot;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GatheredEffectsTest {
  private static final long PARTITION = 2;

  /** Each key is only ever stored as version 1, so rows out of order break the unique key. */
  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void rowsAreAddedRemovedAndRewrittenInTheOrderOfTheirEffects(long seed) {
    Random random = new Random(seed);
    Map<CellKey, CellVersion> expected = new HashMap<>();
    try (Rig rig = new Rig();
        Sequencer sequencer = rig.leadAlone()) {
      for (int round = 0; round < 10; round++) {
        sequencer.submit(
            context -> {
              for (int i = 0; i < 60; i++) {
                change(context, Rig.key("r" + random.nextInt(12)), expected, random);
              }
              return true;
            },
            Deadline.inMillis(60_000));

        assertThat(rig.cells()).containsExactlyInAnyOrderElementsOf(expected.values());
      }
    }
  }

  private static void change(
      DecisionContext context, CellKey key, Map<CellKey, CellVersion> expected, Random random) {
    Bytes body = Bytes.utf8(Integer.toString(random.nextInt()));
    CellVersion old = expected.remove(key);
    if (old == null) {
      expected.put(key, context.append(Rig.DATASTORE, key, 1, body, 0));
      return;
    }
    List<Slot> slots = List.of(Slot.of(old));
    if (random.nextBoolean()) {
      context.emit(new Effect.Remove(Rig.DATASTORE, PARTITION, slots, List.of(key), 0, 0));
    } else {
      expected.put(key, old.rewritten(1, body));
      context.emit(new Effect.Rewrite(Rig.DATASTORE, PARTITION, slots, List.of(expected.get(key))));
    }
  }
}
