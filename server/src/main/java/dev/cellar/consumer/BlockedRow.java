package dev.cellar.consumer;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.util.Bytes;
import org.jspecify.annotations.Nullable;

/**
 * A row that the main lane passes over. It waits behind its dead letter; once that is replayed or
 * discarded it catches up in a lane of its own, and then joins the main lane again.
 */
public record BlockedRow(Bytes token, Bytes row, DeliveryCursor lane, @Nullable Parked parked) {
  /** A dead letter, without its body. */
  record Parked(Bytes column, long version, long position, int attempts, String error, long at) {}

  static BlockedRow parking(CellVersion cell, int attempts, String error, long now) {
    CellKey key = cell.key();
    return new BlockedRow(
        key.token(),
        key.row(),
        DeliveryCursor.after(cell.position() - 1),
        new Parked(key.column(), cell.version(), cell.position(), attempts, error, now));
  }

  /** Lets the row go on: with its dead letter, or after it. */
  BlockedRow freed(boolean replay) {
    return new BlockedRow(token, row, DeliveryCursor.after(lane.after() + (replay ? 0 : 1)), null);
  }

  BlockedRow in(DeliveryCursor changed) {
    return new BlockedRow(token, row, changed, parked);
  }

  /** At least the size that it has in a note. */
  int bytes() {
    return 160
        + token.length()
        + row.length()
        + (parked == null ? 0 : parked.column.length() + 3 * parked.error.length());
  }
}
