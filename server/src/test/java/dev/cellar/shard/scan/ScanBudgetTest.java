package dev.cellar.shard.scan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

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
}
