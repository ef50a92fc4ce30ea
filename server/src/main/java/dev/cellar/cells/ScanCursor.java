package dev.cellar.cells;

import dev.cellar.error.ProblemException;
import dev.cellar.model.CellKey;
import dev.cellar.util.Bytes;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The key at which a scan goes on, and which scan that is. The names of the components are part of
 * the format, since users hold on to cursors.
 *
 * @param datastore 0 in a cursor of format 1, which is a bare key and fits every scan
 * @param withinRow the row whose columns are scanned, or null for a scan of all rows
 */
record ScanCursor(
    @Nullable Bytes token,
    @Nullable Bytes row,
    @Nullable Bytes column,
    long datastore,
    @Nullable Bytes withinRow) {

  static ScanCursor at(CellKey key, long datastore, @Nullable Bytes withinRow) {
    return new ScanCursor(key.token(), key.row(), key.column(), datastore, withinRow);
  }

  /** Refuses the cursor of another row's scan, or of something that is no scan. */
  CellKey keyFor(@Nullable Bytes scannedRow) {
    if (token == null
        || row == null
        || column == null
        || (datastore != 0 && !Objects.equals(withinRow, scannedRow))) {
      throw ProblemException.badRequest("after belongs to another list");
    }
    return new CellKey(token, row, column);
  }
}
