package dev.cellar.shard.store;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Lifetime;
import dev.cellar.util.Bytes;
import dev.cellar.util.Varints;
import java.nio.ByteBuffer;

/** How the caches lay out keys and versions in memory. Nothing that is stored depends on it. */
final class PackedVersions {
  private static final int MOST_NUMBERS = 12;

  private PackedVersions() {}

  /** Room enough for a key and a version, with so many bytes of body. */
  static int room(CellKey key, int bodyBytes) {
    int names = key.token().length() + key.row().length() + key.column().length();
    return MOST_NUMBERS * Varints.MAX_BYTES + names + bodyBytes;
  }

  static void put(ByteBuffer out, CellKey key) {
    Varints.put(out, key.token());
    Varints.put(out, key.row());
    Varints.put(out, key.column());
  }

  static CellKey key(ByteBuffer in) {
    return new CellKey(Varints.bytes(in), Varints.bytes(in), Varints.bytes(in));
  }

  /** Everything but the key. */
  static void put(ByteBuffer out, CellVersion cell) {
    out.putLong(cell.position());
    Varints.put(out, cell.version());
    Varints.put(out, cell.partition());
    Varints.put(out, cell.position() - cell.time());
    Varints.put(out, cell.replaces() - CellVersion.UNRECORDED);
    Varints.put(out, cell.expires());
    out.put(cell.lifetimeSource().code());
    Bytes body = cell.body();
    Varints.put(out, body == null ? Bytes.EMPTY : body);
    if (body == null) {
      Varints.put(out, cell.size());
    }
  }

  static CellVersion version(ByteBuffer in, CellKey key) {
    long position = in.getLong();
    long version = Varints.number(in);
    long partition = Varints.number(in);
    long time = position - Varints.number(in);
    long replaces = Varints.number(in) + CellVersion.UNRECORDED;
    long expires = Varints.number(in);
    Lifetime.Source source = Lifetime.Source.ofCode(in.get());
    Bytes body = Varints.bytes(in);
    boolean absent = body.length() == 0;
    int size = absent ? (int) Varints.number(in) : body.length();
    return new CellVersion(
        key,
        version,
        partition,
        position,
        time,
        replaces,
        expires,
        source,
        size,
        absent ? null : body);
  }
}
