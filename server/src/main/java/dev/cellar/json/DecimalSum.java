package dev.cellar.json;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.cellar.util.Bytes;
import java.math.BigDecimal;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * An exact sum of JSON numbers, with as many decimals as the term that has most. The limit is on
 * each term and not on the sum, so whether a sum is refused does not depend on the order of terms.
 */
public final class DecimalSum {
  /** How many digits a term may have on each side of the point, if written without an exponent. */
  public static final int MAX_DIGITS = 1000;

  private static final int LONG_DIGITS = 18;
  private static final int MAX_TEXT_BYTES = 2 * MAX_DIGITS + 16;

  /** By their number of decimals, the sums of short terms, which need no allocation. */
  private long[] unscaled = new long[0];

  private BigDecimal rest = BigDecimal.ZERO;

  /** Adds a number. If it is past {@link #MAX_DIGITS}, adds nothing and returns false. */
  public boolean add(JsonSlice number) {
    if (number.length() <= LONG_DIGITS && addShort(number)) {
      return true;
    }
    BigDecimal term = bounded(number);
    if (term != null) {
      add(term);
    }
    return term != null;
  }

  /** Adds the {@link #value} of another sum. */
  public void add(BigDecimal sum) {
    rest = rest.add(sum);
  }

  public BigDecimal value() {
    BigDecimal sum = rest;
    for (int scale = 0; scale < unscaled.length; scale++) {
      sum = sum.add(BigDecimal.valueOf(unscaled[scale], scale));
    }
    return sum;
  }

  /** The value as a JSON number without an exponent. */
  public Bytes json() {
    return Bytes.wrap(value().toPlainString().getBytes(US_ASCII));
  }

  /** False if it has an exponent. */
  private boolean addShort(JsonSlice number) {
    byte[] text = number.text();
    boolean negative = text[number.from()] == '-';
    long digits = 0;
    int scale = 0;
    for (int at = number.from() + (negative ? 1 : 0); at < number.to(); at++) {
      if (text[at] == '.') {
        scale = number.to() - at - 1;
      } else if (text[at] > '9') {
        return false;
      } else {
        digits = 10 * digits + (text[at] - '0');
      }
    }
    if (scale >= unscaled.length) {
      unscaled = Arrays.copyOf(unscaled, scale + 1);
    }
    // A term is below 2^60, so a sum below 2^62 has room for it.
    unscaled[scale] += negative ? -digits : digits;
    if (Math.abs(unscaled[scale]) >= 1L << 62) {
      add(BigDecimal.valueOf(unscaled[scale], scale));
      unscaled[scale] = 0;
    }
    return true;
  }

  private static @Nullable BigDecimal bounded(JsonSlice number) {
    if (number.length() > MAX_TEXT_BYTES) {
      return null;
    }
    BigDecimal term;
    try {
      term = new BigDecimal(number.toString());
    } catch (NumberFormatException _) {
      return null; // Its exponent does not fit an int.
    }
    return term.scale() <= MAX_DIGITS && (long) term.precision() - term.scale() <= MAX_DIGITS
        ? term
        : null;
  }
}
