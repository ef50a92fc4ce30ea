package dev.cellar.shard;

import java.util.List;

/**
 * One log entry: effects decided on the state that the batch {@code previous} left.
 *
 * @param clock the shard's time once it is applied; later positions exceed it
 */
record Batch(Id id, Id previous, long clock, List<Effect> effects) {
  /** Unique, since one process at most leads in a term and its counter only rises. */
  record Id(long term, long counter) {
    static final Id NONE = new Id(0, 0);
  }
}
