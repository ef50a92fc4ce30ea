package dev.cellar.api;

/**
 * The binary form of a page of cells or changes, which a node sends to a client that puts {@link
 * #TYPE} first in {@code Accept}. It spares both of them the JSON around each body, which is half
 * of the client's work in a long scan.
 *
 * <p>Numbers are big-endian. A string is its UTF-8 after a length of four bytes, which is {@link
 * #ABSENT} for none. Times are microseconds since the epoch.
 *
 * <ul>
 *   <li>A page: its cursor, a byte that is 1 if more follows, a count of four bytes, and the items.
 *   <li>A cell: its row, its column unless that is the last item's, then its version, position,
 *       time and expiry (or 0) in eight bytes each, and its body unless it is a tombstone.
 *   <li>A change: a cell, a byte that is 1 if it inserts the cell, its id, and the previous body,
 *       which is empty if that is unavailable.
 * </ul>
 *
 * <p>Clients and nodes of different releases meet, so another layout needs another type.
 */
public final class PackedPages {
  public static final String TYPE = "application/vnd.cellar.page.v1";

  public static final int ABSENT = -1;

  private PackedPages() {}
}
