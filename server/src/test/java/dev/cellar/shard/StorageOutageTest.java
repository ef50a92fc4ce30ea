package dev.cellar.shard;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class StorageOutageTest {
  private static final long SECOND = 1_000_000;
  private final StorageOutage outage = new StorageOutage();

  @Test
  void reopeningOnAFullDiskDoesNotEndIt() {
    for (int second = 0; second <= 300; second++) {
      outage.running(second * SECOND, 90);
      outage.failed(second * SECOND, 100 + second);
    }
    assertThat(outage.micros()).isEqualTo(300 * SECOND);

    outage.running(301 * SECOND, 101);
    assertThat(outage.micros()).isZero();
  }

  @Test
  void itEndsWhenFailuresStopInAShardThatCannotGoOn() {
    outage.failed(0, 100);
    outage.failed(10 * SECOND, 100);
    outage.running(60 * SECOND, 100);

    assertThat(outage.micros()).isZero();
  }
}
