package dev.cellar.api;

import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Amounts as users write them: a whole number followed by a unit. */
@SuppressWarnings("ImmutableEnumChecker") // The lists are from List.of.
public enum Units {
  /** Microseconds, written as {@code 250ms}, {@code 30s}, {@code 5m}, {@code 2h} or {@code 7d}. */
  DURATION(
      "a duration such as 30s, 5m or 7d",
      "0s",
      36_500 * 86_400_000_000L,
      List.of("d", "h", "m", "s", "ms"),
      List.of(86_400_000_000L, 3_600_000_000L, 60_000_000L, 1_000_000L, 1_000L)),

  /** Bytes, written as {@code 4096}, {@code 64MB} or {@code 1GiB}. */
  SIZE(
      "a size such as 64MB or 1GiB",
      "0B",
      1L << 50,
      List.of("TiB", "TB", "GiB", "GB", "MiB", "MB", "KiB", "KB", "B", ""),
      List.of(
          1L << 40,
          1_000_000_000_000L,
          1L << 30,
          1_000_000_000L,
          1L << 20,
          1_000_000L,
          1L << 10,
          1_000L,
          1L,
          1L));

  private static final Pattern AMOUNT = Pattern.compile("([0-9]{1,18}) ?([A-Za-z]*)");

  private final String expected;
  private final String zero;
  private final long maximum;
  private final List<String> units;
  private final List<Long> factors;

  /** The units are listed largest first. */
  Units(String expected, String zero, long maximum, List<String> units, List<Long> factors) {
    this.expected = expected;
    this.zero = zero;
    this.maximum = maximum;
    this.units = units;
    this.factors = factors;
  }

  /** Throws a {@link BadInputException} that names {@code setting} for a bad or too large value. */
  public long parse(String setting, String text) {
    Matcher amount = AMOUNT.matcher(text);
    int unit = amount.matches() ? units.indexOf(amount.group(2)) : -1;
    if (unit < 0) {
      throw new BadInputException(
          ErrorCode.BAD_REQUEST, "%s must be %s, not '%s'".formatted(setting, expected, text));
    }
    long count = Long.parseLong(amount.group(1));
    if (count > maximum / factors.get(unit)) {
      throw new BadInputException(
          ErrorCode.BAD_REQUEST, "%s must be at most %s".formatted(setting, format(maximum)));
    }
    return count * factors.get(unit);
  }

  /** Writes a value in the largest unit that divides it. */
  public String format(long value) {
    int unit = 0;
    while (unit < units.size() - 1 && value % factors.get(unit) != 0) {
      unit++;
    }
    return value == 0 ? zero : value / factors.get(unit) + units.get(unit);
  }

  /** A duration in whole milliseconds, as a request gives it. */
  public static String millis(Duration duration) {
    return duration.toMillis() + "ms";
  }

  /** A size that may not be known. */
  public static String sizeIfKnown(@Nullable Long bytes) {
    return bytes == null ? "unknown" : roundedSize(bytes);
  }

  /** A size for people, such as {@code 512 B} or {@code 1.5 MiB}. */
  public static String roundedSize(long bytes) {
    int unit = bytes < 1024 ? 0 : (63 - Long.numberOfLeadingZeros(bytes)) / 10;
    return unit == 0
        ? bytes + " B"
        : String.format(
            Locale.ROOT, "%.1f %ciB", (double) bytes / (1L << (10 * unit)), " KMGTPE".charAt(unit));
  }
}
