package dev.cellar.shard.scan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.cellar.model.CellVersion;
import dev.cellar.shard.Rig;
import dev.cellar.sql.LargeReads;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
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

  @Test
  void aStepThatNeedsATurnAtLargeBodiesDoesNotHoldUpThoseThatHaveOne() throws Exception {
    ScanBudget budget = new ScanBudget(2, () -> 0);
    CellVersion large = new CellVersion(Rig.key("k"), 1, 1, 1, 0, 1 << 20, null);
    Supplier<Boolean> load =
        () -> {
          LargeReads.awaitTurn(large);
          return true;
        };
    List<LargeReads> holders = new ArrayList<>();
    List<Future<Boolean>> waiters = new ArrayList<>();
    CountDownLatch begun = new CountDownLatch(2);
    try (ExecutorService threads = Executors.newCachedThreadPool()) {
      try {
        assertThatThrownBy(
                () -> {
                  while (true) {
                    holders.add(LargeReads.begin());
                    LargeReads.inheritedWithoutWaiting(load).get();
                  }
                })
            .isInstanceOf(LargeReads.TurnNeeded.class);
        for (int turn = 0; turn < 2; turn++) {
          waiters.add(
              threads.submit(() -> {
                try (LargeReads _ = LargeReads.begin()) {
                  return budget.run(_ -> {
                    begun.countDown();
                    return load.get();
                  });
                }
              }));
        }
        begun.await();

        assertThat(budget.<Boolean>run(_ -> waiters.stream().noneMatch(Future::isDone))).isTrue();
      } finally {
        holders.forEach(LargeReads::close);
      }
      for (Future<Boolean> waiter : waiters) {
        assertThat(waiter.get()).isTrue();
      }
    }
  }
}
