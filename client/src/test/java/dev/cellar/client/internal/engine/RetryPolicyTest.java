package dev.cellar.client.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.client.ApiRequest.Effect;
import dev.cellar.client.internal.AttemptFailure;
import java.time.Duration;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.DoubleRange;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;

class RetryPolicyTest {
  @Test
  void attemptsGrowUntilANodeHasTimeToExplain() {
    RetryPolicy policy = new RetryPolicy(Duration.ofSeconds(30), Duration.ofSeconds(2));
    assertThat(IntStream.of(0, 1, 2, 3, 1000).mapToObj(n -> policy.attemptTimeout(n).toSeconds()))
        .containsExactly(2L, 4L, 8L, 10L, 10L);
  }

  @Property(seed = "1")
  void aPauseHonoursRetryAfterAndEndsBeforeTheDeadline(
      @ForAll @IntRange(min = 1, max = 5000) int failures,
      @ForAll @IntRange(max = 3) int retryAfter,
      @ForAll @IntRange(min = -100, max = 5000) int remainingMillis,
      @ForAll @DoubleRange(max = 1) double jitter) {
    Duration asked = Duration.ofSeconds(retryAfter);
    Duration remaining = Duration.ofMillis(remainingMillis);
    RetryPolicy.pause(
            new AttemptFailure(429, "overloaded", "", -1, asked),
            Effect.EACH_TIME,
            failures,
            remaining,
            jitter)
        .ifPresentOrElse(
            pause -> assertThat(pause).isGreaterThan(asked).isLessThan(remaining),
            () -> assertThat(remaining).isLessThanOrEqualTo(asked.plusMillis(350)));
  }
}
