package dev.cellar.audit;

import dev.cellar.api.ErrorCode;
import dev.cellar.auth.Grant;
import dev.cellar.auth.Identity;
import dev.cellar.error.ProblemException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/**
 * Limits the commands of each token that is no admin of the whole cluster. Nothing can remove an
 * event early, so such a token could otherwise fill the disks of the catalog's voters.
 */
final class CommandQuota {
  static final int BURST = 10_000;
  private static final long INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** When each actor will have its whole burst again. Those that have it are left out. */
  private final Map<String, Long> restored = new HashMap<>();

  /** Counts one command, or refuses it. */
  synchronized void take(Identity caller, long nowNanos) {
    if (caller.grant().equals(Grant.EVERYTHING)) {
      return;
    }
    restored.values().removeIf(at -> at - nowNanos <= 0);
    long next = restored.getOrDefault(caller.actor(), nowNanos) + INTERVAL_NANOS;
    if (next - nowNanos > BURST * INTERVAL_NANOS) {
      throw new ProblemException(
          ErrorCode.OVERLOADED,
          "after %d commands in a row, a token may give one a second, unless it is an admin of the whole cluster"
              .formatted(BURST));
    }
    restored.put(caller.actor(), next);
  }
}
