package dev.cellar.feed;

import dev.cellar.cell.Cell;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.Erasure;
import dev.cellar.cell.ErrorCode;
import dev.cellar.cell.Times;
import dev.cellar.cell.TokenRange;
import dev.cellar.raft.Message;
import dev.cellar.shard.Changes;
import dev.cellar.shard.Consistency;
import dev.cellar.shard.Part;
import dev.cellar.shard.Replica;
import dev.cellar.shard.ShardState;
import dev.cellar.shard.View;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * Reads one shard's share of a page of the feed.
 *
 * @param spans the cursor's spans within the scope
 * @param strong whether the leader must prove that it leads. Without that the page may lag, but it
 *     skips nothing and costs no log entry.
 */
record ReadFeed(Scope scope, List<Cursor.Span> spans, int limit, long maxBytes, boolean strong)
    implements Message.Query<Scope.Covered<ReadFeed.Share>> {
  /** The changes that follow one span. */
  record Slice(Cursor.Span span, Changes changes) {}

  /** {@code stamp} is what to give {@link AwaitFeed}. */
  record Share(List<Slice> slices, String shard, long stamp) {}

  private record Unread(Part part, Cursor.Span span) {}

  Scope.Covered<Share> run(Replica replica) {
    return replica.read(
        strong || !replica.leading() ? Consistency.STRONG : Consistency.STALE,
        view ->
            scope.answer(
                view.state(),
                pieces ->
                    new Share(
                        read(view, pieces).stream()
                            .map(slice -> checked(slice, replica.state()))
                            .toList(),
                        replica.id().name(),
                        AwaitFeed.stamp(view.state(), scope.datastore()))));
  }

  /** Those that trail most go first, so none starves. */
  private List<Slice> read(View view, List<Scope.Piece> pieces) {
    List<Unread> unread = new ArrayList<>();
    for (Scope.Piece piece : pieces) {
      for (Cursor.Span span : Ranges.overlapping(spans, Cursor.Span::range, piece.range())) {
        unread.add(new Unread(piece.part(), span.within(piece.range())));
      }
    }
    unread.sort(Comparator.comparingLong(it -> it.span.after()));
    List<Slice> slices = new ArrayList<>();
    int room = limit;
    long bytes = maxBytes;
    for (Unread next : unread) {
      long after = new Start(next.span.after()).position(view.state().clock());
      TokenRange range = next.span.range();
      Changes changes =
          (room <= 0 || bytes <= 0) && after < next.part.extent().lastPosition()
              ? new Changes(List.of(), after, false)
              : Changes.read(
                  view,
                  scope.datastore(),
                  next.part,
                  after,
                  cell -> range.contains(cell.key().token()) && !Erasure.isRecord(cell),
                  room,
                  bytes);
      room -= changes.cells().size();
      bytes -= changes.cells().stream().mapToLong(Cell::weight).sum();
      boolean oldest = next.span.after() == Start.OLDEST.after();
      slices.add(new Slice(oldest ? next.span : next.span.reaching(after), changes.shown()));
    }
    return slices;
  }

  /** Rows can be newer than the view, so the purge mark is taken after they have been read. */
  private Slice checked(Slice slice, ShardState latest) {
    Cursor.Span span = slice.span;
    long purged =
        Ranges.overlapping(latest.holding(scope.datastore()).parts(), Part::range, span.range())
            .stream()
            .mapToLong(part -> part.extent().purgedThrough())
            .max()
            .orElse(0);
    if (span.after() == Start.OLDEST.after()) {
      return new Slice(new Cursor.Span(span.range(), 0, purged), slice.changes);
    }
    if (purged > Math.max(span.after(), span.mark())) {
      throw new CellarException(
          ErrorCode.PURGED,
          "changes up to %s have been purged, so some would be missed; read from start or a later time"
              .formatted(Times.format(purged)));
    }
    return slice;
  }
}
