package dev.cellar.util;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class BackoffTest {
  private final Backoff backoff = new Backoff(10, 50);

  @Test
  void waitsDoubleUpToTheLongestAndStartAgainAfterASuccess() {
    assertThat(LongStream.generate(backoff::failed).limit(5))
        .containsExactly(10L, 20L, 40L, 50L, 50L);
    backoff.succeeded();
    assertThat(backoff.failed()).isEqualTo(10);
  }

  @Test
  void noCountOfFailuresOverflows() {
    assertThat(Backoff.delay(10, 50, 0)).isZero();
    assertThat(Backoff.delay(10, 50, 64)).isEqualTo(50);
    assertThat(Backoff.delay(10, 50, Integer.MAX_VALUE)).isEqualTo(50);
  }

  @Test
  void warnsAfterTheQuietTimeAndThenOnceAMinute() {
    assertThat(LongStream.range(100, 230).filter(this::warnsAt)).containsExactly(105L, 165L, 225L);
    backoff.succeeded();
    assertThat(LongStream.range(300, 310).filter(this::warnsAt)).containsExactly(305L);
  }

  private boolean warnsAt(long second) {
    return backoff.warningDue(5000, second * 1_000_000_000);
  }
}
