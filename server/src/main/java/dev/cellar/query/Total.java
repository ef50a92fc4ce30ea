package dev.cellar.query;

import dev.cellar.json.DecimalSum;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.JsonText;
import dev.cellar.json.SortKeys;
import dev.cellar.util.Bytes;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Arrays;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One measure of one group. Its result does not depend on the order of the values. */
final class Total {
  /** Roughly the memory of a total, and what a sum of long numbers adds. */
  static final int BYTES = 96;

  private static final int WIDE_BYTES = 4 * DecimalSum.MAX_DIGITS;
  private static final int SHORT_DIGITS = 40;

  private static final Bytes NULL = Bytes.utf8("null");
  private static final Pattern SUM =
      Pattern.compile("-?[0-9]{1,%1$d}(\\.[0-9]{1,%1$d})?".formatted(DecimalSum.MAX_DIGITS + 20));

  /** A total on its way. The value is the sum, the least or the greatest, as JSON. */
  record Saved(long count, @Nullable Bytes value) {}

  private final Aggregation.Kind kind;
  private long count;
  private @Nullable DecimalSum sum;
  private boolean wide;
  private @Nullable Bytes extreme;
  private Bytes extremeKey = Bytes.EMPTY;

  Total(Aggregation.Kind kind) {
    this.kind = kind;
  }

  void countCell() {
    count++;
  }

  /** Takes a value that is no array. Returns false if it is a number too long to add. */
  boolean add(JsonSlice value) {
    SortKeys.Kind type = value.kind();
    switch (kind) {
      case COUNT -> count += type == SortKeys.Kind.NULL ? 0 : 1;
      case SUM, AVG -> {
        if (type == SortKeys.Kind.NUMBER) {
          count++;
          wide |= value.length() > SHORT_DIGITS || hasExponent(value);
          return sum().add(value);
        }
      }
      case MIN, MAX -> {
        if (type != SortKeys.Kind.NULL && type != SortKeys.Kind.OBJECT) {
          consider(value);
        }
      }
    }
    return true;
  }

  /** Refuses what {@link #save} cannot have made, since a cursor comes from outside. */
  void merge(Saved saved) {
    count += saved.count;
    Bytes value = saved.value;
    if (value == null) {
      return;
    }
    if (kind == Aggregation.Kind.MIN || kind == Aggregation.Kind.MAX) {
      consider(JsonSlice.of(JsonText.checkBody(value)));
    } else if (saved.count > 0 && SUM.matcher(value.text()).matches()) {
      wide |= value.length() > 2 * SHORT_DIGITS;
      sum().add(new BigDecimal(value.text()));
    } else {
      throw QueryCursor.damaged();
    }
  }

  Saved save() {
    return new Saved(count, sum == null ? extreme : sum.json());
  }

  /** The memory that it takes beyond {@link #BYTES}. */
  long extraBytes() {
    return (wide ? WIDE_BYTES : 0)
        + (extreme == null ? 0L : extreme.length())
        + extremeKey.length();
  }

  /** The result as JSON. An average has up to 34 digits. */
  Bytes result() {
    return switch (kind) {
      case COUNT -> Bytes.utf8(Long.toString(count));
      case SUM -> sum == null ? NULL : sum.json();
      case AVG ->
          sum == null || count <= 0
              ? NULL
              : Bytes.utf8(
                  sum.value()
                      .divide(BigDecimal.valueOf(count), MathContext.DECIMAL128)
                      .toPlainString());
      case MIN, MAX -> extreme == null ? NULL : extreme;
    };
  }

  /** Of two spellings of one value, such as 1 and 1.0, whether the first is the one to show. */
  static boolean preferred(JsonSlice spelling, Bytes other) {
    return spelling.length() != other.length()
        ? spelling.length() < other.length()
        : Arrays.compareUnsigned(
                spelling.text(), spelling.from(), spelling.to(), other.array(), 0, other.length())
            < 0;
  }

  private void consider(JsonSlice value) {
    Bytes key = SortKeys.of(value);
    int order =
        kind == Aggregation.Kind.MIN ? key.compareTo(extremeKey) : extremeKey.compareTo(key);
    if (extreme == null || order < 0 || (order == 0 && preferred(value, extreme))) {
      extreme = value.bytes();
      extremeKey = key;
    }
  }

  private DecimalSum sum() {
    if (sum == null) {
      sum = new DecimalSum();
    }
    return sum;
  }

  private static boolean hasExponent(JsonSlice number) {
    for (int at = number.from(); at < number.to(); at++) {
      if (number.text()[at] > '9') {
        return true;
      }
    }
    return false;
  }
}
