package dev.cellar.consumer;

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
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Asks a shard for the position up to which each of some groups has nothing left to do there. */
@JsonTypeName("PassedPositions")
public record PassedPositions(TokenScope scope, List<GroupDescriptor> groups)
    implements Message.Query<TokenScope.Covered<Map<String, Long>>> {

  /** By the name of each of a datastore's groups, that position over all shards. */
  public static Map<String, Long> of(ShardRouter router, DatastoreDescriptor datastore) {
    List<GroupDescriptor> groups = GroupDescriptor.allOf(datastore);
    Map<String, Long> passed = new HashMap<>();
    new FanOut(router, datastore, ReadConsistency.STRONG, ShardRouter.deadline())
        .range(TokenRange.ALL, scope -> new PassedPositions(scope, groups))
        .forEach(
            share -> share.forEach((group, position) -> passed.merge(group, position, Math::min)));
    return passed;
  }

  TokenScope.Covered<Map<String, Long>> run(ShardReplica replica) {
    ShardState state = replica.read(ReadConsistency.STRONG, ReadView::state);
    return scope.answer(
        state,
        pieces -> {
          Map<String, Long> passed = new HashMap<>();
          for (GroupDescriptor group : groups) {
            pieces.forEach(it ->
                passed.merge(
                    group.name(), passed(it.partition(), group, state.clock()), Math::min));
          }
          return passed;
        });
  }

  /**
   * Where a group has caught up, any further change comes after the clock. The position is one of
   * ids, and a delayed message has an earlier one there than in the partition.
   */
  private static long passed(PartitionState partition, GroupDescriptor group, long clock) {
    return GroupNotes.progress(partition, group)
        .filter(it -> it.terms().edition().placed() == group.edition().placed())
        .map(it ->
            it.hold() >= partition.extent().lastPosition()
                ? clock
                : it.hold() - Delays.of(partition).longest())
        .orElse(0L);
  }
}
