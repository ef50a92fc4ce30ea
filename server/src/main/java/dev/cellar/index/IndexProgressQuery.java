package dev.cellar.index;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Partition;
import dev.cellar.error.ProblemException;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.TokenRange;
import dev.cellar.routing.ShardRouter;
import dev.cellar.rpc.Message;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import dev.cellar.util.Parallel;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Asks the leaders of an index's base how far it has got, with one call to each shard. */
record IndexProgressQuery(ShardRouter router, IndexDescriptor index) {
  /** Leaves a shard's answer time to arrive before the caller gives up. */
  private static final long MARGIN_MILLIS = 500;

  /** An answer that speaks for some of the base's tokens. */
  interface Covering {
    List<TokenRange> ranges();
  }

  /** Waits for the index to reach the last position of each partition that the shard owns. */
  @JsonTypeName("AwaitIndexed")
  record AwaitIndexed(long base, String note, Bytes anchor, long waitMillis)
      implements Message.Query<Reached> {}

  /** {@code ranges} are the partitions that got there in time. */
  record Reached(List<TokenRange> ranges, long clock) implements Covering {}

  @JsonTypeName("ReadIndexProgress")
  record ReadIndexProgress(long base, String note, Bytes anchor)
      implements Message.Query<ShardProgress> {}

  record ShardProgress(List<TokenRange> ranges, IndexProgress progress) implements Covering {}

  /**
   * Returns once the index has every write that was acknowledged before this call. The result is
   * the latest of the base shards' clocks.
   */
  long awaitIndexed() {
    Deadline deadline = ShardRouter.deadline();
    return everywhere(
            anchor ->
                new AwaitIndexed(
                    index.base().id(),
                    IndexCursor.noteName(index),
                    anchor,
                    deadline.nanosLeft() / 1_000_000 - MARGIN_MILLIS),
            deadline)
        .stream()
        .mapToLong(Reached::clock)
        .max()
        .orElseThrow();
  }

  IndexProgress progress(Deadline deadline) {
    return everywhere(
            anchor -> new ReadIndexProgress(index.base().id(), IndexCursor.noteName(index), anchor),
            deadline)
        .stream()
        .map(ShardProgress::progress)
        .reduce(IndexProgress.NONE, IndexProgress::plus);
  }

  /** The shards say what they own, so a stale map costs a further call and misses nothing. */
  private <R extends Covering> List<R> everywhere(
      Function<Bytes, Message<R>> message, Deadline deadline) {
    List<R> replies = new ArrayList<>();
    for (List<TokenRange> gaps = List.of(TokenRange.ALL); !gaps.isEmpty(); ) {
      if (deadline.nanosLeft() < MARGIN_MILLIS * 1_000_000) {
        throw ProblemException.unavailable(
            "the index '%s' is behind its datastore; try again, or ask for consistency stale"
                .formatted(index.name()));
      }
      DatastoreDescriptor base = router.latest(index.base());
      replies.addAll(
          Parallel.map(
              anchors(base, gaps),
              anchor ->
                  router.call(
                      base, anchor, message.apply(anchor), ReadConsistency.STRONG, deadline)));
      gaps = gaps(replies.stream().flatMap(reply -> reply.ranges().stream()).toList());
    }
    return replies;
  }

  /** One token of the gaps for each shard that seems to own any. */
  private static Collection<Bytes> anchors(DatastoreDescriptor base, List<TokenRange> gaps) {
    Map<String, Bytes> anchors = new HashMap<>();
    for (TokenRange gap : gaps) {
      for (Partition partition : base.partitions()) {
        if (partition.range().overlaps(gap)) {
          anchors.putIfAbsent(partition.shard(), partition.range().intersect(gap).from());
        }
      }
    }
    return anchors.values();
  }

  /** The tokens in none of the ranges, which may overlap. */
  static List<TokenRange> gaps(List<TokenRange> ranges) {
    List<TokenRange> gaps = new ArrayList<>();
    Bytes reached = Bytes.EMPTY;
    for (TokenRange range :
        ranges.stream().sorted(Comparator.comparing(TokenRange::from)).toList()) {
      if (reached.compareTo(range.from()) < 0) {
        gaps.add(new TokenRange(reached, range.from()));
      }
      Bytes end = range.to();
      if (end == null) {
        return gaps;
      }
      reached = end.compareTo(reached) > 0 ? end : reached;
    }
    gaps.add(new TokenRange(reached, null));
    return gaps;
  }
}
