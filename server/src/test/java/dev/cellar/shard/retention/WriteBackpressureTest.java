package dev.cellar.shard.retention;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import org.junit.jupiter.api.Test;

class WriteBackpressureTest {
  private static final long SECOND = 1_000_000_000;

  private final WriteBackpressure pace = new WriteBackpressure();

  @Test
  void onlyABacklogOfVersionsToRemoveSetsALimit() {
    assertThat(bearable(10_000, 5, true)).isEqualTo(4000);
    assertThat(bearable(10_000, 5, false)).isInfinite();
    assertThat(bearable(10_000, 1, true)).isInfinite();
    assertThat(bearable(0, 5, true)).isInfinite();
  }

  @Test
  void writesTakeTurnsAndAreRefusedOnceTheWaitIsLong() {
    pace.limit(1, 1000, 0);
    for (int turn = 0; turn < 3; turn++) {
      assertThat(pace.reserve(1, 1000, 0)).isEqualTo(turn * SECOND);
    }
    assertThatThrownBy(() -> pace.reserve(1, 1, 0))
        .isInstanceOfSatisfying(
            ProblemException.class, e -> assertThat(e.code()).isEqualTo(ErrorCode.OVERLOADED));
    assertThat(pace.reserve(2, 1000, 0)).isZero();
    assertThat(pace.reserve(1, 1, 2 * SECOND)).isEqualTo(SECOND);
  }

  @Test
  void aLimitEndsWhenPurgingCatchesUpOrFallsSilent() {
    pace.limit(1, 1000, 0);
    pace.limit(2, 1000, 0);
    pace.reserve(1, 60_000, 0);
    pace.reserve(2, 60_000, 0);
    pace.limit(1, Double.POSITIVE_INFINITY, 0);
    assertThat(pace.reserve(1, 1, 0)).isZero();
    assertThat(pace.reserve(2, 1, 11 * SECOND)).isZero();
  }

  private static double bearable(int removed, long lagSeconds, boolean more) {
    return WriteBackpressure.bearable(
        new PurgeStep.Progress(10_000, removed, 10_000, lagSeconds * 1_000_000, more), 2 * SECOND);
  }
}
