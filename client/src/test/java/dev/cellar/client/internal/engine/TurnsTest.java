package dev.cellar.client.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.client.internal.engine.Turns.Turn;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class TurnsTest {
  private static final CellAddress HOT = new CellAddress("d", "hot", "c");
  private static final CellAddress WARM = new CellAddress("d", "warm", "c");

  private final Turns turns = new Turns();
  private final long deadline = System.nanoTime() + Duration.ofMinutes(1).toNanos();

  @Test
  void onlyTheYoungerWaitAndOnlyForACellThatAnotherLost() {
    Turn first = turns.take(deadline);
    Turn second = turns.take(deadline);
    Turn third = turns.take(deadline);
    second.lose(HOT, 0);
    first.lose(HOT, 0);

    assertThat(turns.oldestBefore(first, HOT)).isNull();
    assertThat(turns.oldestBefore(third, WARM)).isNull();
    assertThat(turns.oldestBefore(second, HOT)).isSameAs(first);
    first.close();
    assertThat(turns.oldestBefore(second, HOT)).isNull();
    assertThat(turns.oldestBefore(third, HOT)).isSameAs(second);
    second.close();
    assertThat(turns.oldestBefore(third, HOT)).isNull();
  }

  @Test
  void aStuckTransactionDoesNotHoldOthersForGood() {
    turns.take(deadline).lose(HOT, 0);
    assertThat(CompletableFuture.runAsync(() -> turns.take(deadline).await(HOT)))
        .succeedsWithin(Duration.ofSeconds(30));
  }

  @Test
  void eachLossShortensThePauseAndLengthensTheRest() {
    for (int losses = 1; losses < 30; losses++) {
      assertThat(Turns.pauseNanos(1_000_000, losses + 1, 0.5))
          .isLessThan(Turns.pauseNanos(1_000_000, losses, 0.5));
      assertThat(Turns.restNanos(1_000_000, losses + 1))
          .isGreaterThan(Turns.restNanos(1_000_000, losses));
    }
  }
}
