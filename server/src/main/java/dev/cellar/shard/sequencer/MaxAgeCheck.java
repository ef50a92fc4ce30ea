package dev.cellar.shard.sequencer;

import dev.cellar.catalog.NodeClock;
import dev.cellar.error.ProblemException;
import java.util.List;

/**
 * A write that is refused once it is too old, since the result of another attempt with its request
 * id may have been forgotten. Ids last five minutes, and clients retry for four at most.
 *
 * @param admitted when a node took it from its client, by {@link NodeClock#agreedMicros}
 */
public record MaxAgeCheck<R>(ShardOperation<R> write, long admitted, NodeClock clock)
    implements ShardOperation<R> {
  private static final long MAX_AGE_MICROS = 30_000_000;

  @Override
  public List<Lookup> lookups() {
    return write.lookups();
  }

  @Override
  public long bytes() {
    return write.bytes();
  }

  @Override
  public R decide(DecisionContext draft) {
    check(admitted, clock.agreedMicros());
    return write.decide(draft);
  }

  /** Call it after looking for other attempts, and before writing. */
  public static void check(long admitted, long now) {
    if (now - admitted > MAX_AGE_MICROS) {
      throw ProblemException.unavailable(
          "the write took over 30 s to reach its shard, or the clock of the node that took it is behind");
    }
  }
}
