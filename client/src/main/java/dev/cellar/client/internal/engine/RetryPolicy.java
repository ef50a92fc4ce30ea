package dev.cellar.client.internal.engine;

import dev.cellar.api.Limits;
import dev.cellar.client.ApiRequest.Effect;
import dev.cellar.client.internal.AttemptFailure;
import java.time.Duration;
import java.util.Optional;

/** When to try again, and for how long. */
public record RetryPolicy(Duration timeout, Duration attemptTimeout) {
  /** A minute less than nodes remember a request id. A retry after that could write twice. */
  public static final Duration MAX_TIMEOUT =
      Duration.ofSeconds(Limits.REQUEST_ID_SECONDS).minusMinutes(1);

  /** Longer than a node keeps trying by itself, so that its account of the trouble gets through. */
  private static final Duration LONGEST_ATTEMPT = Duration.ofSeconds(10);

  private static final Duration FIRST_PAUSE = Duration.ofMillis(10);
  private static final Duration LONGEST_PAUSE = Duration.ofMillis(250);

  /** An attempt with less time than this would only turn a clean failure into an unknown one. */
  private static final Duration SHORTEST_ATTEMPT = Duration.ofMillis(100);

  /** Doubles with each silence, so that a slow cluster or a large reply gets its time. */
  Duration attemptTimeout(int timeouts) {
    Duration grown = doubled(attemptTimeout, timeouts, LONGEST_ATTEMPT);
    return grown.compareTo(attemptTimeout) > 0 ? grown : attemptTimeout;
  }

  /**
   * How long to wait before the next attempt, or nothing to give up.
   *
   * @param jitter a random number from 0 to 1
   */
  static Optional<Duration> pause(
      AttemptFailure problem, Effect effect, int failures, Duration remaining, double jitter) {
    if (!problem.isTransient() || (effect == Effect.EACH_TIME && problem.leavesDoubt())) {
      return Optional.empty();
    }
    return backOff(problem.retryAfter(), failures, remaining, jitter);
  }

  /** A pause of more than {@code least} that grows with the failures, if there is time for it. */
  public static Optional<Duration> backOff(
      Duration least, int failures, Duration remaining, double jitter) {
    Duration ceiling = doubled(FIRST_PAUSE, failures - 1, LONGEST_PAUSE);
    Duration pause = least.plusNanos((long) (ceiling.toNanos() * (1 + jitter) / 2));
    return Optional.of(pause).filter(p -> p.plus(SHORTEST_ATTEMPT).compareTo(remaining) < 0);
  }

  private static Duration doubled(Duration first, int times, Duration most) {
    Duration grown = first.multipliedBy(1L << Math.min(times, 16));
    return grown.compareTo(most) < 0 ? grown : most;
  }
}
