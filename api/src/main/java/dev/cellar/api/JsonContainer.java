package dev.cellar.api;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * The extent of an object or an array in a text that has been checked before, such as a stored
 * body.
 *
 * @param end the index just past it, or {@link JsonScanner#INVALID} if the text ends first
 * @param depth how many levels it has
 */
public record JsonContainer(int end, int depth) {
  private static final VarHandle WORDS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
  private static final long ONES = 0x0101010101010101L;
  private static final long TOPS = ONES << 7;

  /** Finds the one that opens at an index. It reads eight bytes at a time, and checks nothing. */
  public static JsonContainer at(byte[] text, int opener) {
    int depth = 1;
    int deepest = 1;
    long inString = 0; // All bits or none.
    int at = opener + 1;
    while (at < text.length) {
      long word = word(text, at);
      // The product counts the quotes up to each byte, so its lowest bit is set within a string.
      long quoted = ((between(word, '"', '"') >>> 7) * ONES) ^ inString;
      // These are the four brackets, whose lowest bit is set, the backslash and the bar.
      long stops = between(word | (ONES * 0x20), '{', '}') & ~((quoted & word) << 7);
      if (stops == 0) {
        inString = -((quoted >>> 56) & 1);
        at += Long.BYTES;
        continue;
      }
      at += Long.numberOfTrailingZeros(stops) >>> 3;
      byte stop = text[at++];
      if (stop == '\\' || stop == '|') {
        inString = -1;
        at += stop == '\\' ? 1 : 0;
        continue;
      }
      inString = 0;
      depth += stop == '{' || stop == '[' ? 1 : -1;
      deepest = Math.max(deepest, depth);
      if (depth == 0) {
        return new JsonContainer(at, deepest);
      }
    }
    return new JsonContainer(JsonScanner.INVALID, deepest);
  }

  /** Past the text's end it has zeros. */
  private static long word(byte[] text, int at) {
    return at <= text.length - Long.BYTES
        ? (long) WORDS.get(text, at)
        : (long) WORDS.get(Arrays.copyOfRange(text, at, at + Long.BYTES), 0);
  }

  /** The top bit of each byte that lies between two ASCII characters, both included. */
  private static long between(long word, char first, char last) {
    long low = word & ~TOPS;
    return (low + ONES * (0x80 - first)) & ~(low + ONES * (0x7f - last)) & ~word & TOPS;
  }
}
