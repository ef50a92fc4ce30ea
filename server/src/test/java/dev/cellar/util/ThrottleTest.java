package dev.cellar.util;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class ThrottleTest {
  private static final long SECOND = 1_000_000_000;

  private final Throttle throttle = new Throttle(0);

  @Test
  void timeSpentWorkingCountsAsPayment() {
    throttle.spend(300);
    assertThat(throttle.waitNanos(100, SECOND)).isEqualTo(2 * SECOND);
    assertThat(throttle.waitNanos(100, 3 * SECOND)).isZero();
  }

  @Test
  void idleTimeIsNotSavedUp() {
    assertThat(throttle.waitNanos(100, 60 * SECOND)).isZero();
    throttle.spend(100);
    assertThat(throttle.waitNanos(100, 60 * SECOND)).isEqualTo(SECOND);
  }

  @Test
  void aNewRateAppliesToWhatIsOwed() {
    throttle.spend(1000);
    assertThat(throttle.waitNanos(1, 0)).isEqualTo(1000 * SECOND);
    assertThat(throttle.waitNanos(1000, 0)).isEqualTo(SECOND);
  }

  @Test
  void creditLastsUntilItIsSpentOrDropped() {
    throttle.credit(500);
    assertThat(throttle.waitNanos(100, SECOND)).isZero();
    throttle.spend(400);
    assertThat(throttle.waitNanos(100, SECOND)).isZero();
    throttle.dropCredit();
    throttle.spend(100);
    assertThat(throttle.waitNanos(100, SECOND)).isEqualTo(SECOND);
  }
}
