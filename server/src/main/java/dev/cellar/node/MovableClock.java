package dev.cellar.node;

import dev.cellar.catalog.NodeClock;
import dev.cellar.error.ProblemException;
import dev.cellar.util.Durations;
import java.time.InstantSource;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A temporary node's time: the machine's, plus what a user has added. Its monotonic clock is left
 * alone, so that a move does not look like a pause, or like a node that has gone silent.
 */
final class MovableClock extends NodeClock {
  private static final long MAX_AHEAD_MICROS = 36_500 * 86_400_000_000L;

  private final AtomicLong ahead = new AtomicLong();

  MovableClock() {
    super(InstantSource.system(), System::nanoTime);
  }

  void advance(long micros) {
    ahead.updateAndGet(before -> {
      if (micros > MAX_AHEAD_MICROS - before) {
        throw ProblemException.badRequest(
            "the clock can be at most %s ahead in all"
                .formatted(Durations.formatMicros(MAX_AHEAD_MICROS)));
      }
      return before + micros;
    });
  }

  long aheadMicros() {
    return ahead.get();
  }

  @Override
  public long micros() {
    return super.micros() + ahead.get();
  }

  /** There is no other node to compare it with. */
  @Override
  public void compared(long skewMicros, int witnesses) {}

  @Override
  public boolean trusted() {
    return true;
  }
}
