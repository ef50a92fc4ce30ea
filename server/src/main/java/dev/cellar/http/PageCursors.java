package dev.cellar.http;

import com.dynatrace.hash4j.hashing.Hashing;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.dataformat.smile.SmileFactory;
import dev.cellar.error.ProblemException;
import dev.cellar.format1.Format1;
import dev.cellar.rpc.WireCodec;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Base64;

/** The opaque values that page through lists. */
public final class PageCursors {
  /** Anyone can forge a checksum, and a value takes far more memory decoded than encoded. */
  private static final int MAX_VALUES = 1_000_000;

  private PageCursors() {}

  /** Adds a checksum, so that a cursor that was cut short or mistyped is refused. */
  public static String encode(Object value) {
    byte[] bytes = WireCodec.encode(value).array();
    byte[] checked =
        ByteBuffer.allocate(bytes.length + Integer.BYTES)
            .put(bytes)
            .putInt(checksum(bytes))
            .array();
    return Base64.getUrlEncoder().withoutPadding().encodeToString(checked);
  }

  /** {@code name} is the parameter to blame for a bad value. */
  public static <T> T decode(String name, String text, Class<T> type) {
    return decode(name, text, type, MAX_VALUES);
  }

  /** The same for a kind of cursor that can hold more values. */
  public static <T> T decode(String name, String text, Class<T> type, int maxValues) {
    try {
      byte[] checked = Base64.getUrlDecoder().decode(text);
      byte[] bytes = Arrays.copyOf(checked, Math.max(0, checked.length - Integer.BYTES));
      if (bytes.length > 0
          && ByteBuffer.wrap(checked).getInt(bytes.length) == checksum(bytes)
          && fewValues(bytes, maxValues)) {
        T cursor = WireCodec.decode(Format1.cursor(Bytes.wrap(bytes)), type);
        if (RequiredFields.present(cursor)) {
          return cursor;
        }
      }
    } catch (IllegalArgumentException | IOException | UncheckedIOException _) {
      // Refused below.
    }
    throw ProblemException.badRequest(
        name + " must be a value that an earlier answer gave, unchanged");
  }

  private static boolean fewValues(byte[] wire, int maxValues) throws IOException {
    if (wire.length <= maxValues) {
      return true;
    }
    try (JsonParser parser = new SmileFactory().createParser(wire, 1, wire.length - 1)) {
      int values = 0;
      while (values <= maxValues && parser.nextToken() != null) {
        values++;
      }
      return values <= maxValues;
    }
  }

  private static int checksum(byte[] bytes) {
    return Hashing.xxh3_64().hashBytesToInt(bytes);
  }
}
