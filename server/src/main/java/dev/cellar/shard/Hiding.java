package dev.cellar.shard;

import java.util.List;

/**
 * Ends format 1's rule that an expired version hides all older ones, in the partitions where it
 * still holds. It goes through the log so that all replicas agree on what stays hidden.
 */
final class Hiding implements Operation<Boolean> {
  /** Stale reads ran ahead of the committed clock by up to this much. */
  private static final long STALE_READ_MICROS = 1_000_000;

  static boolean unfixed(ShardState state) {
    return !fixes(state, 1).isEmpty();
  }

  @Override
  public Boolean decide(Draft draft) {
    long through = Math.min(draft.now(), draft.state().clock() + STALE_READ_MICROS);
    fixes(draft.state(), through).forEach(draft::emit);
    return true;
  }

  private static List<Effect.SetHiding> fixes(ShardState state, long through) {
    return state.holdings().values().stream()
        .flatMap(holding ->
            holding.parts().stream()
                .filter(part -> part.extent().hidingThrough() == Part.Extent.HIDING_UNFIXED)
                .map(part -> new Effect.SetHiding(holding.definition().id(), part.id(), through)))
        .toList();
  }
}
