package dev.cellar.shard.sequencer;

import java.util.List;
import java.util.function.Function;

/** A decision whose lookups and size are known beforehand. */
public record PlannedOperation<R>(
    List<Lookup> lookups, long bytes, Function<DecisionContext, R> decision)
    implements ShardOperation<R> {
  @Override
  public R decide(DecisionContext context) {
    return decision.apply(context);
  }
}
