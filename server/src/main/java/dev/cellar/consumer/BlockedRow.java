package dev.cellar.consumer;

import static java.util.Objects.requireNonNull;

import dev.cellar.feed.ChangeIds;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.util.Bytes;
import org.jspecify.annotations.Nullable;

/**
 * A row that polls pass over, because it waits behind its dead letter. Once that is replayed or
 * discarded, its key's {@link KeyLane} goes back for it. In an unordered queue it is that one
 * message.
 *
 * @param lane how far the row is done
 */
public record BlockedRow(Bytes token, Bytes row, DeliveryCursor lane, @Nullable Parked parked) {
  /** A dead letter, without its body. {@code sentAt} is as in {@link Lease#sentAt}. */
  record Parked(
      Bytes column,
      long version,
      long position,
      long sentAt,
      int attempts,
      String error,
      long at) {}

  static BlockedRow parking(CellVersion cell, long sentAt, int attempts, String error, long now) {
    CellKey key = cell.key();
    return new BlockedRow(
        key.token(),
        key.row(),
        DeliveryCursor.after(cell.position() - 1),
        new Parked(key.column(), cell.version(), cell.position(), sentAt, attempts, error, now));
  }

  /** The id of its dead letter, which it must have. */
  String id(String datastore) {
    Parked letter = requireNonNull(parked);
    return ChangeIds.of(datastore, row, letter.sentAt == 0 ? letter.position : letter.sentAt);
  }

  /** Lets the row go on: with its dead letter, or after it. */
  BlockedRow freed(boolean replay) {
    return new BlockedRow(token, row, DeliveryCursor.after(lane.after() + (replay ? 0 : 1)), null);
  }

  /** At least the size that it has in a note. */
  int bytes() {
    return 160
        + token.length()
        + row.length()
        + (parked == null ? 0 : parked.column.length() + 3 * parked.error.length());
  }
}
