package dev.cellar.shard.scan;

import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.TokenRange;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.state.PartitionState;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * One step of a scan on one view. It goes from partition to partition, in {@link StoredOrder} where
 * it may and else in {@link KeyOrder}, until the sink is full or enough has been read.
 */
final class Walk {
  /** Bounds the memory of one statement, whose rows may each have a small body. */
  private static final int STATEMENT_ROWS = 1024;

  private static final int LEAST_ROWS = 64;

  /** So many bytes of bodies cost about as much as a row. */
  private static final int ROW_BYTES = 1024;

  final ReadView view;
  final WalkRequest request;
  private final CellSink sink;
  private final int maxRows;
  private final BooleanSupplier giveWay;
  private int rows;
  private boolean full;

  Walk(ReadView view, WalkRequest request, CellSink sink, int maxRows, BooleanSupplier giveWay) {
    this.view = view;
    this.request = request;
    this.sink = sink;
    this.maxRows = maxRows;
    this.giveWay = giveWay;
  }

  /** Returns what is left, or null. */
  @Nullable ScanPlace run(Function<TokenRange, ReplacedCells> replaced) {
    ScanPlace place = request.place();
    PartitionState part =
        view.owner(request.datastore(), place.rest().anchor(request.descending()));
    while (true) {
      place = advance(place, part, replaced);
      part = place == null || over() ? null : ownedAt(place.rest());
      if (place == null || part == null) {
        return place;
      }
    }
  }

  int rowsRead() {
    return rows;
  }

  /** Whether to read no further. */
  boolean over() {
    return full || rows >= maxRows || sink.appetite() == 0 || giveWay.getAsBoolean();
  }

  /** How many rows to ask for next. It grows where many have been of no use. */
  int statementRows() {
    long wanted = Math.max(sink.appetite() + 1L, rows > sink.appetite() * 2L ? rows / 2 : 0);
    return Math.clamp(Math.min(wanted, maxRows - rows), LEAST_ROWS, STATEMENT_ROWS);
  }

  void count(int read) {
    rows += read;
  }

  /** Returns false if the walk must stop before this cell. */
  boolean offer(CellVersion cell, UnaryOperator<CellVersion> load) {
    if (cell.loaded()) {
      full = !sink.offer(cell, UnaryOperator.identity());
      return !full;
    }
    // A statement's rows may have gigabytes of bodies between them.
    full =
        rows >= maxRows + STATEMENT_ROWS
            || !sink.offer(
                cell,
                it -> {
                  count(it.size() / ROW_BYTES);
                  return load.apply(it);
                });
    return !full;
  }

  private @Nullable ScanPlace advance(
      ScanPlace place, PartitionState part, Function<TokenRange, ReplacedCells> replaced) {
    ScanPlace.Stored stored = place.stored();
    if (stored == null && suitsStoredOrder(part, place.rest())) {
      stored = new ScanPlace.Stored(part.range().to(), Long.MAX_VALUE);
    }
    if (stored == null) {
      return new KeyOrder(this, place).read(span(part, place.rest()));
    }
    ScanPlace from = new ScanPlace(place.rest(), stored);
    StoredOrder fast = StoredOrder.resume(this, part, from, replaced);
    if (fast != null) {
      return fast.read();
    }
    KeyRange here = place.rest().intersect(KeyRange.of(part.range()));
    return new KeyOrder(this, from).read(here.endingBefore(stored.endKey()));
  }

  private boolean suitsStoredOrder(PartitionState part, KeyRange rest) {
    KeyRange whole = KeyRange.of(part.range());
    return request.order() == WalkRequest.Order.ANY
        && rest.intersect(whole).equals(whole)
        && StoredOrder.suits(view, part);
  }

  /** The keys of a partition and of its neighbours here that one statement can read with it. */
  private KeyRange span(PartitionState first, KeyRange rest) {
    boolean descending = request.descending();
    TokenRange span = first.range();
    for (TokenRange last = span; ; ) {
      ScanPlace beyond = ScanPlace.at(rest).beyond(KeyRange.of(last), descending);
      PartitionState next = beyond == null ? null : ownedAt(beyond.rest());
      if (next == null || suitsStoredOrder(next, rest)) {
        return rest.intersect(KeyRange.of(span));
      }
      last = next.range();
      span =
          descending
              ? new TokenRange(last.from(), span.to())
              : new TokenRange(span.from(), last.to());
    }
  }

  private @Nullable PartitionState ownedAt(KeyRange rest) {
    PartitionState part =
        view.state().partitionAt(request.datastore(), rest.anchor(request.descending()));
    return part != null && part.status() == PartitionState.Status.OWNED ? part : null;
  }
}
