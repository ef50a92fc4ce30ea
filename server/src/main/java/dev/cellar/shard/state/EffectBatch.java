package dev.cellar.shard.state;

import java.util.List;

/**
 * One log entry: effects decided on the state that the batch {@code previous} left.
 *
 * @param clock the shard's time once it is applied; later positions exceed it
 */
public record EffectBatch(Id id, Id previous, long clock, List<Effect> effects) {
  /** Unique, since one process at most leads in a term and its counter only rises. */
  public record Id(long term, long counter) {
    public static final Id NONE = new Id(0, 0);
  }
}
