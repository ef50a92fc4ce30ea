package dev.cellar.shard.retention;

import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.ShardOperation;
import java.util.List;
import java.util.function.Function;

/** A decision about versions that were read beforehand, so its lookups and size are known. */
record PlannedOperation<R>(List<Lookup> lookups, long bytes, Function<DecisionContext, R> decision)
    implements ShardOperation<R> {
  @Override
  public R decide(DecisionContext context) {
    return decision.apply(context);
  }
}
