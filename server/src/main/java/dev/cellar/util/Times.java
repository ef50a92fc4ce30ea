package dev.cellar.util;

import dev.cellar.error.ProblemException;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.Locale;

/** Times are microseconds since the epoch inside Cellar, and RFC 3339 outside. */
public final class Times {
  private static final DateTimeFormatter FORMAT =
      DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSSSS'Z'", Locale.ROOT)
          .withZone(ZoneOffset.UTC);

  private Times() {}

  public static long micros(Instant instant) {
    return Math.addExact(
        Math.multiplyExact(instant.getEpochSecond(), 1_000_000L), instant.getNano() / 1000);
  }

  public static String format(long micros) {
    return FORMAT.format(Instant.EPOCH.plus(micros, ChronoUnit.MICROS));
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
