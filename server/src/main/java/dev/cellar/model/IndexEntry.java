package dev.cellar.model;

import dev.cellar.util.Bytes;
import java.util.Comparator;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/**
 * An entry of an index, or its removal, which is kept for a while as a dead entry. Of two with the
 * same key the higher version stands, so they can be applied in any order, and more than once.
 *
 * @param version the position of the base change behind it
 * @param expires when the base cell does, or 0; for a dead entry, when it may be forgotten
 * @param body what the index keeps beside the key, which is often empty; null for a dead entry
 * @param growth the bytes that it adds to its partition's size, which a removal takes away
 */
public record IndexEntry(
    CellKey key, long version, long expires, @Nullable Bytes body, int growth) {
  /** Entries are kept for this long after their cells expire, since shards' clocks may differ. */
  public static final long GRACE_MICROS = 30_000_000;

  /** A dead entry stays for this long at least, so that a delayed write cannot revive it. */
  public static final long DEAD_MICROS = 60_000_000;

  public static final Comparator<IndexEntry> BY_KEY = (a, b) -> a.key.compareTo(b.key);

  private static final int OVERHEAD_BYTES = 40;

  /** An entry that its partition does not have yet. */
  public static IndexEntry of(CellKey key, long version, long expires, @Nullable Bytes body) {
    return new IndexEntry(key, version, expires, body, body == null ? 0 : weight(key, body));
  }

  /** Format 1 kept an entry as a cell, whose body was 0 or else a lookup token in hex. */
  public static IndexEntry ofFormat1(CellVersion cell) {
    Bytes body = cell.body();
    if (body == null) {
      return of(cell.key(), cell.version(), cell.position() + DEAD_MICROS, null);
    }
    String hex = body.length() == 1 ? "" : body.text().replace("\"", "");
    long expires = cell.expires() == 0 ? 0 : cell.expires() - GRACE_MICROS;
    return of(cell.key(), cell.version(), expires, Bytes.wrap(HexFormat.of().parseHex(hex)));
  }

  /** The one that stands. Of equal versions, that is a live one. */
  public static IndexEntry later(IndexEntry a, IndexEntry b) {
    return b.version > a.version || (b.version == a.version && a.dead()) ? b : a;
  }

  public static int weight(CellKey key, @Nullable Bytes body) {
    int names = key.token().length() + key.row().length() + key.column().length();
    return OVERHEAD_BYTES + names + (body == null ? 0 : body.length());
  }

  /** The bytes that it counts for in limits on batches and pages. */
  public int weight() {
    return weight(key, body);
  }

  public boolean dead() {
    return body == null;
  }
}
