package dev.cellar.feed;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Partition;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.TokenRange;
import dev.cellar.routing.ShardRouter;
import dev.cellar.rpc.Message;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.Deadline;
import dev.cellar.util.Parallel;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * The tokens of a datastore that one shard is asked about.
 *
 * @param ranges sorted and disjoint
 */
public record TokenScope(long datastore, List<TokenRange> ranges) {
  /** What one shard said, and the ranges that it spoke for. */
  public record Covered<T>(List<TokenRange> ranges, T value) {}

  /** A partition, and the tokens of it that were asked about. */
  public record Piece(PartitionState part, TokenRange range) {}

  /**
   * Asks about every token exactly once, with one call for each shard while the map is right. What
   * has moved meanwhile is asked for again where it went.
   */
  public static <T> List<T> everywhere(
      ShardRouter router,
      DatastoreDescriptor datastore,
      Function<TokenScope, Message<Covered<T>>> question) {
    Deadline deadline = ShardRouter.deadline();
    List<T> answers = new ArrayList<>();
    for (List<TokenRange> open = List.of(TokenRange.ALL); !open.isEmpty(); ) {
      List<Covered<T>> replies =
          Parallel.map(
              byShard(router.latest(datastore), open),
              ranges ->
                  router.call(
                      datastore,
                      ranges.getFirst().from(),
                      question.apply(new TokenScope(datastore.id(), ranges)),
                      ReadConsistency.STRONG,
                      deadline));
      replies.forEach(reply -> answers.add(reply.value));
      List<TokenRange> covered =
          replies.stream()
              .flatMap(reply -> reply.ranges.stream())
              .sorted(Comparator.comparing(TokenRange::from))
              .toList();
      open = open.stream().flatMap(range -> RangeLists.minus(range, covered).stream()).toList();
    }
    return answers;
  }

  /**
   * Answers for what this shard owns. It is turned away unless that includes the first token, so
   * every answer is progress. A fenced partition is left out: its next owner's clock may be behind.
   */
  public <T> Covered<T> answer(ShardState state, Function<List<Piece>, T> work) {
    state.owner(datastore, ranges.getFirst().from(), ReadConsistency.STRONG);
    List<PartitionState> parts = state.holding(datastore).parts();
    List<Piece> pieces =
        ranges.stream()
            .flatMap(range ->
                RangeLists.overlapping(parts, PartitionState::range, range).stream()
                    .filter(part -> part.status() == PartitionState.Status.OWNED)
                    .map(part -> new Piece(part, part.range().intersect(range))))
            .toList();
    return new Covered<>(pieces.stream().map(Piece::range).toList(), work.apply(pieces));
  }

  private static Collection<List<TokenRange>> byShard(
      DatastoreDescriptor map, List<TokenRange> open) {
    Map<String, List<TokenRange>> byShard = new HashMap<>();
    for (TokenRange range : open) {
      for (Partition partition :
          RangeLists.overlapping(map.partitions(), Partition::range, range)) {
        byShard
            .computeIfAbsent(partition.shard(), _ -> new ArrayList<>())
            .add(partition.range().intersect(range));
      }
    }
    return byShard.values();
  }
}
