package dev.cellar.shard.scan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.cellar.model.CellVersion;
import dev.cellar.shard.Rig;
import dev.cellar.sql.LargeReads;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class ScanBudgetTest {
  @Test
  void stepsAreShortOnlyWhileWritesArrive() {
    AtomicLong writes = new AtomicLong(7);
    ScanBudget budget = new ScanBudget(2, writes::get);
    assertThat(budget.<Integer>run(rows -> rows)).isEqualTo(ScanBudget.IDLE_ROWS);
    await()
        .until(() -> {
          budget.run(_ -> writes.incrementAndGet());
          return budget.run(rows -> rows) == ScanBudget.PACED_ROWS;
        });
    await().until(() -> budget.run(rows -> rows) == ScanBudget.IDLE_ROWS);
  }

  @Test
  void aStepTakesTheTurnAtLargeBodiesOfItsOwnRequest() {
    ScanBudget budget = new ScanBudget(2, () -> 0);
    CellVersion large = new CellVersion(Rig.key("k"), 1, 1, 1, 0, 1 << 20, null);
    for (int i = 0; i < 5; i++) {
      try (LargeReads request = LargeReads.begin()) {
        budget.run(rows -> {
          LargeReads.awaitTurn(large);
          return rows;
        });
        assertThat(request).hasFieldOrPropertyWithValue("hasTurn", true);
      }
    }
  }
}
