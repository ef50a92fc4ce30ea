package dev.cellar.consumer;

import dev.cellar.feed.ChangeIds;
import dev.cellar.model.CellVersion;
import dev.cellar.util.Bytes;

/**
 * How a queue's cells stand for messages. A delayed message is the first version of a cell whose
 * column says how long it waits. Consumers never get that version. When it is due, it is written
 * again as a second version, which joins its key's order and keeps the id of the first.
 */
public final class QueueCells {
  /** Begins the column of a delayed message, and no other. */
  private static final char DELAYED = '\0';

  private QueueCells() {}

  /** {@code unique} must be used for no other message. */
  public static Bytes delayedColumn(long delayMicros, String unique) {
    return Bytes.utf8(DELAYED + Long.toString(delayMicros) + "/" + unique);
  }

  /** Whether a cell is the first version of a delayed message, due or not. */
  public static boolean waits(CellVersion cell) {
    return hasDelay(cell) && cell.replaces() == CellVersion.NOTHING;
  }

  /** Whether a cell is a delayed message that has come due. */
  public static boolean cameDue(CellVersion cell) {
    return hasDelay(cell) && cell.replaces() != CellVersion.NOTHING;
  }

  /** When a message that {@link #waits} is due. */
  public static long dueAt(CellVersion cell) {
    String column = cell.key().column().text();
    return cell.time() + Long.parseLong(column, 1, column.indexOf('/'), 10);
  }

  /** Whether consumers get a cell. They do not get what an erasure leaves. */
  public static boolean delivered(CellVersion cell) {
    return cell.isVersion() && !cell.deleted() && !waits(cell);
  }

  /** The position at which a message was sent. */
  public static long sentAt(CellVersion cell) {
    return cameDue(cell) ? cell.replaces() : cell.position();
  }

  public static String id(String queue, CellVersion cell) {
    return ChangeIds.of(queue, cell.key().row(), sentAt(cell));
  }

  private static boolean hasDelay(CellVersion cell) {
    return cell.isVersion() && !cell.deleted() && cell.key().column().array()[0] == DELAYED;
  }
}
