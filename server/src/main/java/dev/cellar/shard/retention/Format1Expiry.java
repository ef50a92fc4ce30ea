package dev.cellar.shard.retention;

import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.ShardOperation;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import java.util.List;

/**
 * Ends format 1's rule that an expired version hides all older ones, in the partitions where it
 * still holds. It goes through the log so that all replicas agree on what stays hidden.
 */
public final class Format1Expiry implements ShardOperation<Boolean> {
  /** Stale reads ran ahead of the committed clock by up to this much. */
  private static final long STALE_READ_MICROS = 1_000_000;

  public static boolean unfixed(ShardState state) {
    return !fixes(state, 1).isEmpty();
  }

  @Override
  public Boolean decide(DecisionContext context) {
    long through = Math.min(context.now(), context.state().clock() + STALE_READ_MICROS);
    fixes(context.state(), through).forEach(context::emit);
    return true;
  }

  private static List<Effect.SetHiding> fixes(ShardState state, long through) {
    return state.datastores().values().stream()
        .flatMap(datastore ->
            datastore.parts().stream()
                .filter(partition ->
                    partition.extent().hidingThrough() == PartitionState.Extent.HIDING_UNFIXED)
                .map(partition ->
                    new Effect.SetHiding(datastore.definition().id(), partition.id(), through)))
        .toList();
  }
}
