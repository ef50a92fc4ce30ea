package dev.cellar.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import org.junit.jupiter.api.Test;

class NodeClockTest {
  private static final long SECOND = 1_000_000;
  private static final long START = 1_700_000_000 * SECOND;

  private long wall = START;
  private long monotonic;
  private final NodeClock clock =
      new NodeClock(() -> Instant.EPOCH.plus(wall, ChronoUnit.MICROS), () -> monotonic * 1000);

  @Test
  void isTrustedOnlyWhileItAgreesWithTheOthers() {
    assertThat(clock.trusted()).isFalse();
    clock.compared(SECOND, 3);
    assertThat(clock.trusted()).isTrue();
    clock.compared(-5 * SECOND, 3);
    assertThat(clock.trusted()).isFalse();
    assertThat(clock.warning().orElseThrow().detail()).contains("5 s");
  }

  @Test
  void goesOnByMonotonicTimeAfterAJumpThatNobodyConfirms() {
    wall += 365 * 86_400 * SECOND;
    monotonic += SECOND;
    assertThat(clock.micros()).isEqualTo(START + SECOND);
    clock.compared(0, 1);
    assertThat(clock.trusted()).isFalse();

    wall = START + SECOND + 5;
    assertThat(clock.micros()).isEqualTo(wall);
    assertThat(clock.trusted()).isTrue();
  }

  @Test
  void takesAJumpThatTheMajorityConfirms() {
    wall += 60 * SECOND;
    assertThat(clock.micros()).isEqualTo(START);
    clock.compared(0, 3);
    assertThat(clock.micros()).isEqualTo(wall);
    assertThat(clock.trusted()).isTrue();
  }
}
