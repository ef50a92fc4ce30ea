package dev.cellar.shard.sequencer;

import dev.cellar.model.CellRef;
import dev.cellar.model.RequestId;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Something for a shard's leader to decide. Its effects are accepted together or not at all. */
public interface ShardOperation<R> {
  /**
   * Runs on the sequencer's one thread, so it must be quick. It refuses by throwing a {@link
   * CellarException}, which undoes its effects. Either way the caller hears only once all that the
   * decision rested on has been accepted.
   */
  R decide(DecisionContext context);

  /** What it will look up, so that one query can fetch that for a whole batch. */
  default List<Lookup> lookups() {
    return List.of();
  }

  /**
   * Roughly the bytes that it holds and will read. The queue of waiting ones is bounded by this.
   */
  default long bytes() {
    return 256;
  }

  /** A cell's latest version and, if given, the first result of a request on it. */
  record Lookup(CellRef cell, @Nullable RequestId id) {}
}
