package dev.cellar.shard.sequencer;

import dev.cellar.error.ProblemException;

/**
 * Refuses a write once it is too old, since the result of another attempt with its request id may
 * have been forgotten. Ids last five minutes, and clients retry for four at most.
 */
public final class MaxAgeCheck {
  private static final long MAX_AGE_MICROS = 30_000_000;

  private MaxAgeCheck() {}

  /**
   * Call it in the same step that looks for other attempts and writes.
   *
   * @param admitted when a node took the write from its client, in the cluster's agreed time
   */
  public static void check(long admitted, long now) {
    if (now - admitted > MAX_AGE_MICROS) {
      throw ProblemException.unavailable(
          "the write took over 30 s to reach its shard, or the clock of the node that took it is behind");
    }
  }
}
