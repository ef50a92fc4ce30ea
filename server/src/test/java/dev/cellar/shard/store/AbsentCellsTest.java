package dev.cellar.shard.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellRef;
import dev.cellar.model.Condition;
import dev.cellar.shard.Rig;
import dev.cellar.shard.sequencer.Sequencer;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class AbsentCellsTest {
  @Test
  void aFilterDeniesNoHashThatItWasGivenAndFewOthers() {
    KeyFilter filter = new KeyFilter();
    new Random(1).longs(300_000).forEach(filter::add);

    assertThat(new Random(1).longs(300_000).allMatch(filter::mayHave)).isTrue();
    assertThat(new Random(2).longs(100_000).filter(filter::mayHave).count()).isLessThan(300);
    assertThat(filter.bytes()).isLessThan(8 * 300_000);
  }

  @Test
  void newCellsStopCostingLookUpsAndNoStoredCellIsTakenForNew() {
    try (Rig rig = new Rig();
        Sequencer sequencer = rig.leadAlone()) {
      LatestCells cells = rig.store.memory().latestCells();
      put(sequencer, 0, 5000);
      rig.store.flush();
      // These are written while the filter is built, and some are unwritten as it starts.
      for (int from = 5000; from < 10_000; from += 100) {
        put(sequencer, from, from + 100);
      }
      await()
          .until(() ->
              IntStream.range(0, 20)
                  .anyMatch(i -> cells.inMemory(new CellRef(Rig.DATASTORE, Rig.key("new" + i)))));
      long misses = cells.misses();
      put(sequencer, 10_000, 11_000);
      assertThat(cells.misses() - misses).isLessThan(50);

      rig.store.flush();
      cells.forget(_ -> true);
      List<CellKey> all = IntStream.range(0, 11_000).mapToObj(i -> Rig.key("r" + i)).toList();
      assertThat(all).noneMatch(key -> cells.surelyAbsent(new CellRef(Rig.DATASTORE, key)));
      assertThat(cells.get(rig.store.state().table(Rig.DATASTORE), all)).hasSize(all.size());
    }
  }

  private static void put(Sequencer sequencer, int from, int to) {
    Rig.decide(
        sequencer,
        false,
        IntStream.range(from, to)
            .mapToObj(i -> CellOp.put(Rig.key("r" + i), Bytes.utf8("1"), Condition.NONE))
            .toArray(CellOp[]::new));
  }
}
