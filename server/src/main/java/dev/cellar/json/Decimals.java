package dev.cellar.json;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.nio.ByteBuffer;
import java.util.stream.IntStream;

/**
 * Orders JSON numbers exactly, in time that is linear in their text. BigDecimal would refuse a huge
 * exponent, and take minutes over millions of digits.
 */
final class Decimals {
  private static final int NEGATIVE = 0;
  private static final int ZERO = 1;
  private static final int POSITIVE = 2;
  private static final int LONG_DIGITS = 18;

  /** The usual exponents, encoded. */
  private static final byte[][] SMALL =
      IntStream.range(0, 20).mapToObj(it -> integer(Integer.toString(it))).toArray(byte[][]::new);

  private Decimals() {}

  /**
   * After the tag, writes the number as ±0.DIGITS × 10^EXPONENT: the sign, the exponent, the digits
   * and a zero.
   */
  static byte[] sortable(byte tag, JsonSlice number) {
    byte[] text = number.text();
    int point = -1;
    int first = -1;
    int last = -1;
    int mark = number.from();
    for (; mark < number.to() && text[mark] <= '9'; mark++) {
      if (text[mark] == '.') {
        point = mark;
      } else if (text[mark] > '0') {
        first = first < 0 ? mark : first;
        last = mark;
      }
    }
    if (first < 0) {
      return new byte[] {tag, ZERO};
    }
    point = point < 0 ? mark : point;
    int wholeDigits = point - first + (first > point ? 1 : 0);
    byte[] exponent =
        mark < number.to()
            ? integer(
                add(new String(text, mark + 1, number.to() - mark - 1, US_ASCII), wholeDigits))
            : wholeDigits >= 0 && wholeDigits < SMALL.length
                ? SMALL[wholeDigits]
                : integer(Integer.toString(wholeDigits));
    int digits = last - first + (first < point && point < last ? 0 : 1);
    byte[] key = new byte[2 + exponent.length + digits + 1];
    key[0] = tag;
    key[1] = POSITIVE;
    System.arraycopy(exponent, 0, key, 2, exponent.length);
    for (int from = first, to = 2 + exponent.length; from <= last; from++) {
      if (from != point) {
        key[to++] = text[from];
      }
    }
    return signed(text[number.from()] == '-', key, 1);
  }

  /** The count of digits comes first, in one byte where it can. */
  private static byte[] integer(String text) {
    boolean negative = text.startsWith("-");
    byte[] digits = text.substring(negative ? 1 : 0).getBytes(US_ASCII);
    boolean few = digits.length < 0xff;
    ByteBuffer out = ByteBuffer.allocate((few ? 2 : 6) + digits.length).put((byte) POSITIVE);
    if (few) {
      out.put((byte) digits.length);
    } else {
      out.put((byte) 0xff).putInt(digits.length);
    }
    return signed(negative, out.put(digits).array(), 0);
  }

  /** Inverting the bytes after the sign of a positive value reverses their order. */
  private static byte[] signed(boolean negative, byte[] bytes, int sign) {
    if (negative) {
      bytes[sign] = NEGATIVE;
      for (int i = sign + 1; i < bytes.length; i++) {
        bytes[i] = (byte) ~bytes[i];
      }
    }
    return bytes;
  }

  private static String add(String integer, int small) {
    boolean negative = integer.startsWith("-");
    String digits =
        withoutLeadingZeros(integer.substring(negative || integer.startsWith("+") ? 1 : 0));
    if (digits.length() <= LONG_DIGITS) {
      return Long.toString((negative ? -1 : 1) * Long.parseLong("0" + digits) + small);
    }
    // The integer outweighs any int, so it keeps its sign and grows by one digit at most.
    byte[] sum = ("0" + digits).getBytes(US_ASCII);
    long carry = negative ? -small : small;
    for (int i = sum.length - 1; carry != 0; i--) {
      carry += sum[i] - '0';
      sum[i] = (byte) ('0' + Math.floorMod(carry, 10));
      carry = Math.floorDiv(carry, 10);
    }
    return (negative ? "-" : "") + withoutLeadingZeros(new String(sum, US_ASCII));
  }

  private static String withoutLeadingZeros(String digits) {
    int start = 0;
    while (start < digits.length() && digits.charAt(start) == '0') {
      start++;
    }
    return digits.substring(start);
  }
}
