package dev.cellar.shard.sequencer;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class GroupCommitTest {
  private final GroupCommit group = new GroupCommit();

  @Test
  void aLoneCallerNeverWaits() {
    group.settled(1, 0, 1000, 0);
    assertThat(group.nanosLeft(1, 0)).isZero();
  }

  @Test
  void waitsForMostOfThoseThatWereAnsweredButNoLongerThanACommitTakes() {
    group.settled(16, 16, 1000, 0);
    assertThat(group.nanosLeft(27, 400)).isEqualTo(600);
    assertThat(group.nanosLeft(28, 400)).isZero();

    group.settled(28, 4, 1_000_000_000, 0);
    assertThat(group.nanosLeft(4, 0)).isEqualTo(5_000_000);
    assertThat(group.nanosLeft(20, 5_000_000)).isZero();
  }

  @Test
  void seldomWaitsForCallersThatDoNotComeBack() {
    int waits = 0;
    for (int batch = 0; batch < 80; batch++) {
      group.settled(16, 16, 1000, 0);
      waits += group.nanosLeft(16, 0) > 0 ? 1 : 0;
      assertThat(group.nanosLeft(16, 1000)).isZero();
    }
    assertThat(waits).isEqualTo(10);
  }
}
