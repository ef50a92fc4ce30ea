package dev.cellar.feed;

import dev.cellar.cell.Bytes;
import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import org.jspecify.annotations.Nullable;

/**
 * A row that the main lane passes over. It waits behind its dead letter; once that is replayed or
 * discarded it catches up in a lane of its own, and then joins the main lane again.
 */
record Aside(Bytes token, Bytes row, Lane lane, @Nullable Parked parked) {
  /** A dead letter, without its body. */
  record Parked(Bytes column, long version, long position, int attempts, String error, long at) {}

  static Aside parking(Cell cell, int attempts, String error, long now) {
    CellKey key = cell.key();
    return new Aside(
        key.token(),
        key.row(),
        Lane.after(cell.position() - 1),
        new Parked(key.column(), cell.version(), cell.position(), attempts, error, now));
  }

  /** Lets the row go on: with its dead letter, or after it. */
  Aside freed(boolean replay) {
    return new Aside(token, row, Lane.after(lane.after() + (replay ? 0 : 1)), null);
  }

  Aside in(Lane changed) {
    return new Aside(token, row, changed, parked);
  }

  /** At least the size that it has in a note. */
  int bytes() {
    return 160
        + token.length()
        + row.length()
        + (parked == null ? 0 : parked.column.length() + 3 * parked.error.length());
  }
}
