package dev.cellar.feed;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.model.Erasure;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.TokenRange;
import dev.cellar.routing.TokenScope;
import dev.cellar.rpc.Message;
import dev.cellar.shard.PartitionChanges;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.Times;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * Reads one shard's share of a page of the feed.
 *
 * @param spans the cursor's spans within the scope
 * @param strong whether the leader must prove that it leads. Without that the page may lag, but it
 *     skips nothing and costs no log entry.
 * @param previous whether changes come with the bodies that they replaced
 */
@JsonTypeName("ReadFeed")
record ReadFeed(
    TokenScope scope,
    List<FeedCursor.Span> spans,
    int limit,
    long maxBytes,
    boolean strong,
    boolean previous)
    implements Message.Query<TokenScope.Covered<ReadFeed.Share>> {
  /** The changes that follow one span. */
  record Slice(FeedCursor.Span span, ShownChanges changes) {}

  /** {@code stamp} is what to give {@link AwaitFeed}. */
  record Share(List<Slice> slices, String shard, long stamp) {}

  private record Unread(PartitionState partition, FeedCursor.Span span) {}

  TokenScope.Covered<Share> run(ShardReplica replica) {
    return replica.read(
        strong || !replica.leading() ? ReadConsistency.STRONG : ReadConsistency.STALE,
        view -> scope.answer(view.state(), pieces -> share(replica, view, pieces)));
  }

  private Share share(ShardReplica replica, ReadView view, List<TokenScope.Piece> pieces) {
    List<Slice> slices =
        read(view, pieces).stream().map(it -> checked(it, replica.state())).toList();
    return new Share(slices, replica.id().name(), AwaitFeed.stamp(view.state(), scope.datastore()));
  }

  /** Those that trail most go first, so none starves. */
  private List<Slice> read(ReadView view, List<TokenScope.Piece> pieces) {
    List<Unread> unread = new ArrayList<>();
    for (TokenScope.Piece piece : pieces) {
      for (FeedCursor.Span span : piece.range().overlapping(spans, FeedCursor.Span::range)) {
        unread.add(new Unread(piece.partition(), span.within(piece.range())));
      }
    }
    unread.sort(Comparator.comparingLong(it -> it.span.after()));
    List<Slice> slices = new ArrayList<>();
    int room = limit;
    long bytes = maxBytes;
    for (Unread next : unread) {
      long after = new FeedStart(next.span.after()).position(view.state().clock());
      TokenRange range = next.span.range();
      PartitionChanges found =
          (room <= 0 || bytes <= 0) && after < next.partition.extent().lastPosition()
              ? new PartitionChanges(List.of(), after, false)
              : PartitionChanges.read(
                  view,
                  scope.datastore(),
                  next.partition,
                  after,
                  cell -> range.contains(cell.key().token()) && !Erasure.isRecord(cell),
                  room,
                  bytes);
      ShownChanges changes = ShownChanges.of(view, scope.datastore(), found.shown());
      if (previous) {
        changes = changes.withPrevious(view, scope.datastore(), next.partition, bytes);
      }
      int count = changes.cells().size();
      long weight = changes.weight();
      bytes -= weight;
      // The database would read rows only for them to be dropped, if their bytes do not fit.
      room = count == 0 ? room : (int) Math.min(room - count, bytes * count / weight);
      boolean oldest = next.span.after() == FeedStart.OLDEST.after();
      slices.add(new Slice(oldest ? next.span : next.span.reaching(after), changes));
    }
    return slices;
  }

  /** Rows can be newer than the view, so the purge mark is taken after they have been read. */
  private Slice checked(Slice slice, ShardState latest) {
    FeedCursor.Span span = slice.span;
    List<PartitionState> partitions = latest.datastore(scope.datastore()).parts();
    long purged =
        span.range().overlapping(partitions, PartitionState::range).stream()
            .mapToLong(partition -> partition.extent().purgedThrough())
            .max()
            .orElse(0);
    if (span.after() == FeedStart.OLDEST.after()) {
      return new Slice(new FeedCursor.Span(span.range(), 0, purged), slice.changes);
    }
    if (purged > Math.max(span.after(), span.mark())) {
      throw new ProblemException(
          ErrorCode.PURGED,
          "changes up to %s have been purged, so some would be missed; read from start or a later time"
              .formatted(Times.format(purged)));
    }
    return slice;
  }
}
