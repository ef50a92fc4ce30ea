package dev.cellar.model;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import dev.cellar.util.Bytes;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Entries as they travel in the log and between nodes: packed into one byte string, since there are
 * thousands. Each is its key, version, expiry, growth and body. A byte string follows its length of
 * two bytes, which is -1 for the body of a dead entry.
 */
public record IndexEntries(List<IndexEntry> list) {
  public static final IndexEntries NONE = new IndexEntries(List.of());

  @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
  public static IndexEntries unpack(byte[] packed) {
    List<IndexEntry> list = new ArrayList<>();
    for (ByteBuffer in = ByteBuffer.wrap(packed); in.hasRemaining(); ) {
      CellKey key = new CellKey(bytes(in), bytes(in), bytes(in));
      long version = in.getLong();
      long expires = in.getLong();
      int growth = in.getInt();
      int length = in.getShort();
      list.add(
          new IndexEntry(key, version, expires, length < 0 ? null : bytes(in, length), growth));
    }
    return new IndexEntries(list);
  }

  @JsonValue
  public byte[] pack() {
    ByteBuffer out = ByteBuffer.allocate((int) weight());
    for (IndexEntry entry : list) {
      put(out, entry.key().token());
      put(out, entry.key().row());
      put(out, entry.key().column());
      out.putLong(entry.version()).putLong(entry.expires()).putInt(entry.growth());
      put(out, entry.body());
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

  private static void put(ByteBuffer out, @Nullable Bytes bytes) {
    if (bytes == null) {
      out.putShort((short) -1);
    } else {
      out.putShort((short) bytes.length()).put(bytes.array());
    }
  }

  private static Bytes bytes(ByteBuffer in) {
    return bytes(in, in.getShort());
  }

  private static Bytes bytes(ByteBuffer in, int length) {
    if (length == 0) {
      return Bytes.EMPTY;
    }
    byte[] array = new byte[length];
    in.get(array);
    return Bytes.wrap(array);
  }
}
