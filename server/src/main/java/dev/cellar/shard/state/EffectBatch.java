package dev.cellar.shard.state;

import java.util.List;

/**
 * One log entry: effects decided on the state that the batch {@code previous} left.
 *
 * @param clock the shard's time once it is applied; later positions exceed it
 * @param surrenders whether its leader had given up its lease, so that the next need not wait
 */
public record EffectBatch(
    Id id, Id previous, long clock, List<Effect> effects, boolean surrenders) {
  public EffectBatch(Id id, Id previous, long clock, List<Effect> effects) {
    this(id, previous, clock, effects, false);
  }

  /** Unique, since one process at most leads in a term and its counter only rises. */
  public record Id(long term, long counter) {
    public static final Id NONE = new Id(0, 0);
  }
}
