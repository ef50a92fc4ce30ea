package dev.cellar.feed;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.TokenRange;
import dev.cellar.routing.FanOut;
import dev.cellar.routing.ShardRouter;
import dev.cellar.routing.TokenScope;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.partitions.Lineage;
import dev.cellar.shard.state.ShardState;
import java.util.List;

/**
 * Asks a shard for its partitions, each with those that it was split from.
 *
 * @param reach a time that the shard's clock must reach first, so that all later changes follow it
 */
@JsonTypeName("ListLineages")
public record ListLineages(TokenScope scope, long reach)
    implements Message.Query<TokenScope.Covered<List<ListLineages.Line>>> {
  /** A partition that takes writes, as of its shard's clock. */
  public record Line(long id, TokenRange range, Lineage lineage, long clock) {}

  /** The partitions that have some of these tokens. */
  public static List<Line> of(
      ShardRouter router, DatastoreDescriptor datastore, TokenRange tokens, long reach) {
    return new FanOut(router, datastore)
        .range(tokens, scope -> new ListLineages(scope, reach)).stream()
            .flatMap(List::stream)
            .toList();
  }

  TokenScope.Covered<List<Line>> run(ShardReplica replica) {
    replica.reach(reach);
    ShardState state = replica.read(ReadConsistency.STRONG, ReadView::state);
    return scope.answer(
        state,
        pieces ->
            pieces.stream()
                .map(TokenScope.Piece::partition)
                .map(it -> new Line(it.id(), it.range(), Lineage.of(it), state.clock()))
                .toList());
  }
}
