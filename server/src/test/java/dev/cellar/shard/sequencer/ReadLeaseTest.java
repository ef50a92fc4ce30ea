package dev.cellar.shard.sequencer;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import org.junit.jupiter.api.Test;

class ReadLeaseTest {
  private long nanos;
  private Instant wall = Instant.EPOCH;
  private final ReadLease lease = new ReadLease(400, () -> nanos, () -> wall);

  @Test
  void itEndsWhileTheMachineIsSuspended() {
    assertThat(lease.nanosLeft()).isNotPositive();
    lease.renew(lease.now());
    assertThat(lease.nanosLeft()).isPositive();

    wall = wall.plusSeconds(5);
    assertThat(lease.nanosLeft()).isNotPositive();

    nanos++;
    lease.renew(lease.now());
    assertThat(lease.nanosLeft()).isPositive();
  }

  @Test
  void aWallClockThatIsSetBackDoesNotProlongIt() {
    lease.renew(lease.now());
    wall = wall.minusSeconds(3600);
    nanos += 400_000_000;

    assertThat(lease.nanosLeft()).isNotPositive();
  }
}
