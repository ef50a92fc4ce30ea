package dev.cellar.feed;

import dev.cellar.catalog.Datastore;
import dev.cellar.catalog.Partition;
import dev.cellar.cell.TokenRange;
import dev.cellar.raft.Deadline;
import dev.cellar.raft.Message;
import dev.cellar.raft.Parallel;
import dev.cellar.routing.Router;
import dev.cellar.shard.Consistency;
import dev.cellar.shard.Part;
import dev.cellar.shard.ShardState;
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
record Scope(long datastore, List<TokenRange> ranges) {
  /** What one shard said, and the ranges that it spoke for. */
  record Covered<T>(List<TokenRange> ranges, T value) {}

  /** A partition, and the tokens of it that were asked about. */
  record Piece(Part part, TokenRange range) {}

  /**
   * Asks about every token exactly once, with one call for each shard while the map is right. What
   * has moved meanwhile is asked for again where it went.
   */
  static <T> List<T> everywhere(
      Router router, Datastore datastore, Function<Scope, Message<Covered<T>>> question) {
    Deadline deadline = Router.deadline();
    List<T> answers = new ArrayList<>();
    for (List<TokenRange> open = List.of(TokenRange.ALL); !open.isEmpty(); ) {
      List<Covered<T>> replies =
          Parallel.map(
              byShard(router.latest(datastore), open),
              ranges ->
                  router.call(
                      datastore,
                      ranges.getFirst().from(),
                      question.apply(new Scope(datastore.id(), ranges)),
                      Consistency.STRONG,
                      deadline));
      replies.forEach(reply -> answers.add(reply.value));
      List<TokenRange> covered =
          replies.stream()
              .flatMap(reply -> reply.ranges.stream())
              .sorted(Comparator.comparing(TokenRange::from))
              .toList();
      open = open.stream().flatMap(range -> Ranges.minus(range, covered).stream()).toList();
    }
    return answers;
  }

  /**
   * Answers for what this shard owns. It is turned away unless that includes the first token, so
   * every answer is progress. A fenced partition is left out: its next owner's clock may be behind.
   */
  <T> Covered<T> answer(ShardState state, Function<List<Piece>, T> work) {
    state.owner(datastore, ranges.getFirst().from(), Consistency.STRONG);
    List<Part> parts = state.holding(datastore).parts();
    List<Piece> pieces =
        ranges.stream()
            .flatMap(range ->
                Ranges.overlapping(parts, Part::range, range).stream()
                    .filter(part -> part.status() == Part.Status.OWNED)
                    .map(part -> new Piece(part, part.range().intersect(range))))
            .toList();
    return new Covered<>(pieces.stream().map(Piece::range).toList(), work.apply(pieces));
  }

  private static Collection<List<TokenRange>> byShard(Datastore map, List<TokenRange> open) {
    Map<String, List<TokenRange>> byShard = new HashMap<>();
    for (TokenRange range : open) {
      for (Partition partition : Ranges.overlapping(map.partitions(), Partition::range, range)) {
        byShard
            .computeIfAbsent(partition.shard(), _ -> new ArrayList<>())
            .add(partition.range().intersect(range));
      }
    }
    return byShard.values();
  }
}
