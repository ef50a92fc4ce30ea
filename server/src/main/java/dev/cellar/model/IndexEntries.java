package dev.cellar.model;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import dev.cellar.util.Bytes;
import dev.cellar.util.Varints;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Entries as they travel in the log and between nodes: packed into one byte string, since there are
 * thousands. Each is a byte of flags, and then those of its token, row, column, version, expiry,
 * body and growth that the flags call for. Byte strings follow their lengths, as {@link Varints}.
 */
public record IndexEntries(List<IndexEntry> list) {
  public static final IndexEntries NONE = new IndexEntries(List.of());

  /** Without the flag, the entry has the token of the one before it. The same goes for the row. */
  private static final int TOKEN = 1;

  private static final int ROW = 2;
  private static final int EXPIRES = 4;
  private static final int LIVE = 8;

  /** Without the flag, the growth is that of {@link IndexEntry#of}. */
  private static final int GROWTH = 16;

  private static final CellKey BEFORE_FIRST = CellKey.first(Bytes.EMPTY);

  /** Neighbours share the objects of equal tokens and rows, which spares the heap. */
  @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
  public static IndexEntries unpack(byte[] packed) {
    ByteBuffer in = ByteBuffer.wrap(packed);
    List<IndexEntry> list = new ArrayList<>();
    for (CellKey key = BEFORE_FIRST; in.hasRemaining(); ) {
      int flags = in.get();
      key =
          new CellKey(
              (flags & TOKEN) == 0 ? key.token() : Varints.bytes(in),
              (flags & ROW) == 0 ? key.row() : Varints.bytes(in),
              Varints.bytes(in));
      long version = in.getLong();
      long expires = (flags & EXPIRES) == 0 ? 0 : in.getLong();
      Bytes body = (flags & LIVE) == 0 ? null : Varints.bytes(in);
      list.add(
          (flags & GROWTH) == 0
              ? IndexEntry.of(key, version, expires, body)
              : new IndexEntry(key, version, expires, body, in.getInt()));
    }
    return new IndexEntries(list);
  }

  @JsonValue
  public byte[] pack() {
    ByteBuffer out = ByteBuffer.allocate((int) weight());
    CellKey last = BEFORE_FIRST;
    for (IndexEntry entry : list) {
      put(out, entry, last);
      last = entry.key();
    }
    return Arrays.copyOf(out.array(), out.position());
  }

  /** It is more than their packed size. */
  public long weight() {
    long bytes = 0;
    for (IndexEntry entry : list) {
      bytes += entry.weight();
    }
    return bytes;
  }

  private static void put(ByteBuffer out, IndexEntry entry, CellKey last) {
    CellKey key = entry.key();
    int start = out.position();
    int flags = 0;
    out.position(start + 1);
    if (!key.token().equals(last.token())) {
      flags |= TOKEN;
      Varints.put(out, key.token());
    }
    if (!key.row().equals(last.row())) {
      flags |= ROW;
      Varints.put(out, key.row());
    }
    Varints.put(out, key.column());
    out.putLong(entry.version());
    if (entry.expires() != 0) {
      flags |= EXPIRES;
      out.putLong(entry.expires());
    }
    Bytes body = entry.body();
    if (body != null) {
      flags |= LIVE;
      Varints.put(out, body);
    }
    if (entry.growth() != (body == null ? 0 : entry.weight())) {
      flags |= GROWTH;
      out.putInt(entry.growth());
    }
    out.put(start, (byte) flags);
  }
}
