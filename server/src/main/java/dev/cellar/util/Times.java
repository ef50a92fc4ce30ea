package dev.cellar.util;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.cellar.error.ProblemException;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.Locale;
import java.util.function.LongUnaryOperator;

/** Times are microseconds since the epoch inside Cellar, and RFC 3339 outside. */
public final class Times {
  private static final DateTimeFormatter FORMAT =
      DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSSSS'Z'", Locale.ROOT)
          .withZone(ZoneOffset.UTC);

  private static final byte[] LAYOUT = "0000-00-00T00:00:00.000000Z".getBytes(US_ASCII);
  private static final long DAY_MICROS = 86_400_000_000L;
  private static final long YEAR_10000_MICROS =
      LocalDate.of(10_000, 1, 1).toEpochDay() * DAY_MICROS;

  private Times() {}

  public static long micros(Instant instant) {
    return Math.addExact(
        Math.multiplyExact(instant.getEpochSecond(), 1_000_000L), instant.getNano() / 1000);
  }

  public static String format(long micros) {
    return new String(ascii(micros), US_ASCII);
  }

  /** The same as bytes. A page has a time for each cell, and the formatter is slow. */
  public static byte[] ascii(long micros) {
    if (micros < 0 || micros >= YEAR_10000_MICROS) {
      return FORMAT.format(Instant.EPOCH.plus(micros, ChronoUnit.MICROS)).getBytes(US_ASCII);
    }
    long seconds = micros / 1_000_000;
    long days = seconds / 86_400;
    int ofDay = (int) (seconds - days * 86_400);
    LocalDate date = LocalDate.ofEpochDay(days);
    byte[] text = LAYOUT.clone();
    digits(text, 4, date.getYear());
    digits(text, 7, date.getMonthValue());
    digits(text, 10, date.getDayOfMonth());
    digits(text, 13, ofDay / 3600);
    digits(text, 16, ofDay / 60 % 60);
    digits(text, 19, ofDay % 60);
    addMicros(text, text.length, (int) (micros - seconds * 1_000_000));
    return text;
  }

  /** Adds microseconds to a text of {@link #ascii} that is of a whole second and ends here. */
  public static void addMicros(byte[] text, int end, int micros) {
    digits(text, end - 1, micros);
  }

  private static void digits(byte[] text, int end, int value) {
    for (int rest = value, at = end - 1; rest > 0; rest /= 10, at--) {
      text[at] = (byte) ('0' + rest % 10);
    }
  }

  /** Takes a time, or a duration that {@code toTime} turns into one. */
  public static long parseOrDuration(String name, String text, LongUnaryOperator toTime) {
    try {
      return text.contains(":")
          ? parse(name, text)
          : toTime.applyAsLong(Durations.parseMicros(name, text));
    } catch (ProblemException _) {
      throw ProblemException.badRequest(
          "%s must be a duration such as 90d, or an RFC 3339 time such as 2030-01-31T12:00:00Z, not '%s'"
              .formatted(name, text));
    }
  }

  /** {@code name} is the parameter to blame for a bad value. */
  public static long parse(String name, String text) {
    try {
      // An offset's plus sign arrives as a space when it is typed into a URL unescaped.
      return micros(
          OffsetDateTime.parse(text.replaceFirst(" (\\d\\d:\\d\\d)$", "+$1")).toInstant());
    } catch (DateTimeException | ArithmeticException e) {
      throw ProblemException.badRequest(
          "%s must be an RFC 3339 time such as 2030-01-31T12:00:00Z, not '%s'"
              .formatted(name, text));
    }
  }
}
