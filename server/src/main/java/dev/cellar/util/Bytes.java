package dev.cellar.util;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/** An immutable byte string, ordered as unsigned bytes, the way VARBINARY is. */
public final class Bytes implements Comparable<Bytes> {
  public static final Bytes EMPTY = new Bytes(new byte[0]);

  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);

  private final byte[] array;
  private int hash;

  private Bytes(byte[] array) {
    this.array = array;
  }

  /** Takes the array without copying it. The caller must not change it afterwards. */
  @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
  public static Bytes wrap(byte[] array) {
    return new Bytes(array);
  }

  /** What is left in the buffer, whose position stays. */
  public static Bytes copyOf(ByteBuffer buffer) {
    byte[] array = new byte[buffer.remaining()];
    buffer.get(buffer.position(), array);
    return new Bytes(array);
  }

  public static Bytes utf8(String text) {
    return new Bytes(text.getBytes(UTF_8));
  }

  /** Eight bytes, most significant first. */
  public static Bytes ofLong(long value) {
    return new Bytes(ByteBuffer.allocate(Long.BYTES).putLong(value).array());
  }

  /** The bytes themselves, which must not be changed. */
  @JsonValue
  public byte[] array() {
    return array;
  }

  public int length() {
    return array.length;
  }

  public String text() {
    return new String(array, UTF_8);
  }

  public String hex() {
    return HexFormat.of().formatHex(array);
  }

  /** The first eight bytes as a number, padded with zeros. */
  public long leadingLong() {
    return (long)
        LONGS.get(array.length < Long.BYTES ? Arrays.copyOf(array, Long.BYTES) : array, 0);
  }

  public Bytes prefix(int length) {
    return length >= array.length ? this : new Bytes(Arrays.copyOf(array, length));
  }

  /** The least byte string above this one. */
  public Bytes successor() {
    return new Bytes(Arrays.copyOf(array, array.length + 1));
  }

  /** Where {@code part} first occurs, or -1. */
  public int indexOf(Bytes part) {
    int length = part.length();
    for (int i = 0; i + length <= array.length; i++) {
      if (Arrays.equals(array, i, i + length, part.array, 0, length)) {
        return i;
      }
    }
    return -1;
  }

  @Override
  public int compareTo(Bytes other) {
    // Most comparisons are of tokens, which their first eight bytes decide.
    if (array.length >= Long.BYTES && other.array.length >= Long.BYTES) {
      int order = Long.compareUnsigned(leadingLong(), other.leadingLong());
      if (order != 0) {
        return order;
      }
    }
    return Arrays.compareUnsigned(array, other.array);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Bytes bytes && Arrays.equals(array, bytes.array);
  }

  @Override
  public int hashCode() {
    int known = hash;
    if (known == 0) {
      known = Arrays.hashCode(array);
      hash = known;
    }
    return known;
  }

  @Override
  public String toString() {
    return array.length <= 64 ? hex() : prefix(64).hex() + "...";
  }
}
