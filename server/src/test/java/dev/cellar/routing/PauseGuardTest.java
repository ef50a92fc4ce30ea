package dev.cellar.routing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.catalog.NodeClock;
import dev.cellar.shard.sequencer.MaxAgeCheck;
import java.time.Instant;
import org.junit.jupiter.api.Test;

/** A node that freezes with a write in its socket, or on its way to the shard. */
class PauseGuardTest {
  private long seconds;
  private final NodeClock clock = clock(0);
  private final PauseGuard intake = new PauseGuard(clock);

  @Test
  void writesAreRefusedForAMomentAfterALongPause() {
    run(30);
    assertThat(intake.admit()).isEqualTo(clock.micros());

    seconds += 360;
    assertThatThrownBy(intake::admit).hasMessageContaining("long pause");
    run(2);
    seconds += 15;
    run(1);
    assertThatThrownBy(intake::admit).hasMessageContaining("long pause");

    run(5);
    assertThat(intake.admit()).isEqualTo(clock.micros());
  }

  @Test
  void aLeaderRefusesAnOldWriteWhateverItsOwnClockSays() {
    NodeClock leader = clock(600);
    leader.compared(600_000_000, 3);
    long admitted = intake.admit();

    seconds += 8;
    MaxAgeCheck.check(admitted, leader.agreedMicros());
    seconds += 52;
    assertThatThrownBy(() -> MaxAgeCheck.check(admitted, leader.agreedMicros()))
        .hasMessageContaining("over 30 s");
  }

  private NodeClock clock(long ahead) {
    return new NodeClock(
        () -> Instant.ofEpochSecond(1_800_000_000 + seconds + ahead),
        () -> seconds * 1_000_000_000);
  }

  private void run(int duration) {
    for (int i = 0; i < duration; i++) {
      seconds++;
      intake.tick();
    }
  }
}
