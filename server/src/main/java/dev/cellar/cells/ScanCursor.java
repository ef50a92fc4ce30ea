package dev.cellar.cells;

import static java.util.Objects.requireNonNull;

import dev.cellar.error.ProblemException;
import dev.cellar.model.CellKey;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Snapshot;
import dev.cellar.shard.cells.Scan;
import dev.cellar.shard.scan.ScanPlace;
import dev.cellar.shard.scan.WalkRequest;
import dev.cellar.util.Bytes;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The key at which a scan goes on, and which scan that is. The names of the components are part of
 * the format, since users hold on to cursors.
 *
 * @param datastore 0 in a cursor of format 1, which is a bare key and fits every ascending scan
 * @param withinRow the row whose columns are scanned, or null for a scan of all rows
 * @param descending if so, the scan goes on before the key
 * @param snapshot null in format 1, and on a leaderless datastore
 */
record ScanCursor(
    @Nullable Bytes token,
    @Nullable Bytes row,
    @Nullable Bytes column,
    long datastore,
    @Nullable Bytes withinRow,
    boolean descending,
    @Nullable Snapshot snapshot,
    ScanPlace.@Nullable Stored stored) {

  /** Where a page ends, or null if it is the last. */
  static @Nullable ScanCursor after(Scan.Page page, WalkRequest walk, @Nullable Bytes withinRow) {
    ScanPlace next = page.next();
    if (next == null) {
      return null;
    }
    CellKey key = walk.descending() ? requireNonNull(next.rest().to()) : next.rest().from();
    Snapshot snapshot = page.snapshot().fixed() ? page.snapshot() : null;
    return new ScanCursor(
        key.token(),
        key.row(),
        key.column(),
        walk.datastore(),
        withinRow,
        walk.descending(),
        snapshot,
        next.stored());
  }

  /** Takes a scan from its start to here. Refuses the cursor of another scan, or of no scan. */
  WalkRequest resume(WalkRequest start, @Nullable Bytes scannedRow) {
    Snapshot wanted = start.snapshot();
    if (token == null
        || row == null
        || column == null
        || (datastore != 0 && !Objects.equals(withinRow, scannedRow))
        || descending != start.descending()
        || (snapshot != null && !snapshot.fixed())
        || (stored != null && !continues(wanted))
        || (stored != null && start.order() != WalkRequest.Order.ANY)) {
      throw ProblemException.badRequest("after belongs to another list");
    }
    CellKey key = new CellKey(token, row, column);
    KeyRange whole = start.place().rest();
    ScanPlace place =
        new ScanPlace(descending ? whole.endingBefore(key) : whole.startingAt(key), stored);
    return start.at(place, continues(wanted) ? requireNonNull(snapshot) : wanted);
  }

  /** Whether a request goes on at this cursor's snapshot, as opposed to naming another time. */
  private boolean continues(Snapshot wanted) {
    return snapshot != null && (!wanted.named() || snapshot.time() == wanted.time());
  }
}
