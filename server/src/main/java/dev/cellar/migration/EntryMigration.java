package dev.cellar.migration;

import dev.cellar.format1.Format1;
import dev.cellar.rpc.WireCodec;
import dev.cellar.util.Bytes;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;

/** Converts what a leader proposed in one log entry, of the catalog or of a shard. */
final class EntryMigration {
  /** The version, two batch ids of a term and a counter each, and the clock. */
  private static final int HEADER_BYTES = 1 + 5 * Long.BYTES;

  private static final byte SMILE = 0;
  private static final byte APPEND = 1;
  private static final byte REMEMBER = 2;

  private EntryMigration() {}

  static Bytes convert(Bytes data) {
    if (!Format1.holds(data)) {
      return data;
    }
    // Smile begins with a colon, where a shard's entry has the highest byte of a term.
    return data.array()[1] == ':' ? Format1.catalogEntry(data) : batch(data.array());
  }

  private static Bytes batch(byte[] entry) {
    ByteArrayOutputStream out = new ByteArrayOutputStream(entry.length);
    out.write(WireCodec.FORMAT);
    out.write(entry, 1, HEADER_BYTES - 1);
    ByteBuffer in = ByteBuffer.wrap(entry).position(HEADER_BYTES);
    while (in.hasRemaining()) {
      int start = in.position();
      byte tag = in.get();
      if (tag == SMILE) {
        byte[] old = new byte[in.getInt()];
        in.get(old);
        Bytes effect = Format1.effect(Bytes.wrap(old));
        out.write(tag);
        out.writeBytes(ByteBuffer.allocate(Integer.BYTES).putInt(effect.length()).array());
        out.writeBytes(effect.array());
      } else {
        skipEffect(in, tag);
        out.write(entry, start, in.position() - start);
      }
    }
    return Bytes.wrap(out.toByteArray());
  }

  private static void skipEffect(ByteBuffer in, byte tag) {
    switch (tag) {
      case APPEND -> {
        skip(in, Long.BYTES); // The datastore.
        skipStrings(in, 3); // The token, row and column.
        skip(in, 4 * Long.BYTES); // The version, partition, position and expiry.
        skipStrings(in, 1); // The body.
      }
      case REMEMBER -> {
        skipStrings(in, 1); // The digest.
        skip(in, Integer.BYTES); // The lifetime.
        skipStrings(in, 1); // The token.
        skip(in, 4 * Long.BYTES); // The partition, position, version and fingerprint.
      }
      default -> throw new IllegalArgumentException("no effect has the tag " + tag);
    }
  }

  private static void skipStrings(ByteBuffer in, int count) {
    for (int i = 0; i < count; i++) {
      skip(in, in.getInt());
    }
  }

  private static void skip(ByteBuffer in, int bytes) {
    in.position(in.position() + bytes);
  }
}
