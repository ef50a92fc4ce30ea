package dev.cellar.backup;

import dev.cellar.error.ProblemException;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.util.Times;

/** Moves a shard's clock up to a time that came from elsewhere. */
final class ClockAdvance {
  /** A clock never goes back, so a longer jump would expire other datastores' cells early. */
  private static final long MAX_JUMP_MICROS = 10_000_000;

  private ClockAdvance() {}

  static void advance(DecisionContext context, long time) {
    requireNear(time, context.now());
    context.advanceClock(time);
  }

  static void requireNear(long time, long now) {
    if (time > now + MAX_JUMP_MICROS) {
      throw ProblemException.refused(
          "the backup reaches %s, but the cluster's clock says %s; set the clocks right, or wait"
              .formatted(Times.format(time), Times.format(now)));
    }
  }
}
