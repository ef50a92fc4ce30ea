package dev.cellar.json;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.nio.ByteBuffer;

/**
 * Orders JSON numbers exactly, in time that is linear in their text. BigDecimal would refuse a huge
 * exponent, and take minutes over millions of digits.
 */
final class Decimals {
  private static final int NEGATIVE = 0;
  private static final int ZERO = 1;
  private static final int POSITIVE = 2;
  private static final int LONG_DIGITS = 18;

  private Decimals() {}

  /** Writes the number as ±0.DIGITS × 10^EXPONENT: the sign, the exponent, then the digits. */
  static byte[] sortable(String number) {
    boolean negative = number.startsWith("-");
    int mark = Math.max(number.indexOf('e'), number.indexOf('E'));
    String mantissa = number.substring(negative ? 1 : 0, mark < 0 ? number.length() : mark);
    int point = mantissa.indexOf('.');
    String digits = withoutLeadingZeros(mantissa.replace(".", ""));
    if (digits.isEmpty()) {
      return new byte[] {ZERO};
    }
    int wholeDigits = digits.length() - (point < 0 ? 0 : mantissa.length() - point - 1);
    int end = digits.length();
    while (digits.charAt(end - 1) == '0') {
      end--;
    }
    byte[] exponent = integer(add(mark < 0 ? "0" : number.substring(mark + 1), wholeDigits));
    return signed(
        negative,
        ByteBuffer.allocate(1 + exponent.length + end + 1)
            .put((byte) POSITIVE)
            .put(exponent)
            .put(digits.getBytes(US_ASCII), 0, end)
            .array());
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
    return signed(negative, out.put(digits).array());
  }

  /** Inverting the bytes of a positive value reverses their order. */
  private static byte[] signed(boolean negative, byte[] bytes) {
    if (negative) {
      bytes[0] = NEGATIVE;
      for (int i = 1; i < bytes.length; i++) {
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
