package dev.cellar.item;

import static dev.cellar.item.DynamoException.validation;
import static java.util.Objects.requireNonNullElse;

import dev.cellar.item.AttributeValue.Num;
import dev.cellar.json.JsonText;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** DynamoDB's numbers: up to 38 digits, from 1E-130 to below 1E+126. */
public final class ItemNumbers {
  static final int MIN_EXPONENT = -130;
  static final int MAX_EXPONENT = 125;
  private static final int MAX_DIGITS = 38;
  private static final Pattern SYNTAX =
      Pattern.compile("([+-]?)([0-9]*+)(?:\\.([0-9]*+))?(?:[eE]([+-]?)(?=[0-9])0*+([0-9]*+))?");

  private ItemNumbers() {}

  /** Reads a user's number, in time that is linear in its text. */
  public static Num parse(String text) {
    Matcher parts = SYNTAX.matcher(text);
    String digits = parts.matches() ? parts.group(2) + requireNonNullElse(parts.group(3), "") : "";
    if (digits.isEmpty()) {
      throw validation(
          "The parameter cannot be converted to a numeric value"
              + (text.isEmpty() ? "" : ": " + JsonText.brief(text)));
    }
    int first = 0;
    int end = digits.length();
    while (first < end && digits.charAt(first) == '0') {
      first++;
    }
    while (first < end && digits.charAt(end - 1) == '0') {
      end--;
    }
    if (first == end) {
      return new Num(BigDecimal.ZERO);
    }
    String power = requireNonNullElse(parts.group(5), "");
    long shift = power.length() > 10 ? Integer.MAX_VALUE : Long.parseLong("0" + power);
    long exponent =
        parts.group(2).length() - first - 1L + ("-".equals(parts.group(4)) ? -shift : shift);
    check(end - first, exponent);
    BigInteger unscaled = new BigInteger(parts.group(1) + digits.substring(first, end));
    return new Num(new BigDecimal(unscaled, end - first - 1 - (int) exponent));
  }

  /** The result of arithmetic, if it can be stored. */
  public static Num checked(BigDecimal result) {
    Num value = new Num(result);
    check(value.number().precision(), exponent(value.number()));
    return value;
  }

  /** The power of ten of the first digit. */
  static int exponent(BigDecimal number) {
    return number.precision() - number.scale() - 1;
  }

  /** Whether these bytes are a number as it is stored, as most that users send are. */
  static boolean isNormal(byte[] text, int from, int to) {
    int start = from < to && text[from] == '-' ? from + 1 : from;
    if (start == to || to - start > MAX_DIGITS) {
      return false;
    }
    int point = to;
    for (int i = start; i < to; i++) {
      if (text[i] == '.' && point == to && i > start) {
        point = i;
      } else if (text[i] < '0' || text[i] > '9') {
        return false;
      }
    }
    if (point < to) {
      return text[to - 1] > '0' && (text[start] != '0' || point == start + 1);
    }
    return text[start] != '0' || to - from == 1;
  }

  private static void check(int digits, long exponent) {
    if (exponent > MAX_EXPONENT) {
      throw validation(
          "Number overflow. Attempting to store a number with magnitude larger than supported range");
    }
    if (exponent < MIN_EXPONENT) {
      throw validation(
          "Number underflow. Attempting to store a number with magnitude smaller than supported range");
    }
    if (digits > MAX_DIGITS) {
      throw validation("Attempting to store more than 38 significant digits in a Number");
    }
  }
}
