package dev.cellar.http;

import dev.cellar.util.Blocking;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Tries one connection's requests on the event loop. An abandoned attempt wastes about as much as a
 * good one saves, so while most are abandoned, only one request in a few is tried.
 */
final class QuickAttempts {
  private static final int MAX_DEBT = 4;
  private static final int PROBE_EVERY = 16;

  /** Abandoned attempts that good ones have not made up for. */
  private int debt;

  private int skipped;

  /** The result of the work, or null if it has yet to be run. */
  <R> @Nullable R attempt(Blocking attempt, Supplier<R> work) {
    if (debt == MAX_DEBT && !attempt.isRepeat() && ++skipped % PROBE_EVERY != 0) {
      return null;
    }
    R result = attempt.run(work);
    if (attempt.prefetch() == null) {
      debt = Math.clamp(debt + (result == null ? 1L : -1L), 0, MAX_DEBT);
    }
    return result;
  }
}
