package dev.cellar.util;

import java.nio.ByteBuffer;

/**
 * Numbers in as few bytes as they need, seven bits to a byte, and byte strings after their length.
 */
public final class Varints {
  /** The most that one number takes. A negative one always does. */
  public static final int MAX_BYTES = 10;

  private Varints() {}

  public static void put(ByteBuffer out, long number) {
    long rest = number;
    for (; rest >>> 7 != 0; rest >>>= 7) {
      out.put((byte) (rest | 0x80));
    }
    out.put((byte) rest);
  }

  public static void put(ByteBuffer out, Bytes bytes) {
    put(out, bytes.length());
    out.put(bytes.array());
  }

  /** How many bytes {@link #put(ByteBuffer, long)} writes. */
  public static int size(long number) {
    return Math.ceilDiv(Long.SIZE - Long.numberOfLeadingZeros(number | 1), 7);
  }

  public static int size(Bytes bytes) {
    return size(bytes.length()) + bytes.length();
  }

  public static long number(ByteBuffer in) {
    long number = 0;
    for (int shift = 0; ; shift += 7) {
      byte next = in.get();
      number |= (next & 0x7fL) << shift;
      if (next >= 0) {
        return number;
      }
    }
  }

  public static Bytes bytes(ByteBuffer in) {
    int length = (int) number(in);
    if (length == 0) {
      return Bytes.EMPTY;
    }
    byte[] array = new byte[length];
    in.get(array);
    return Bytes.wrap(array);
  }
}
