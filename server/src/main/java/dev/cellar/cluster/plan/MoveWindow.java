package dev.cellar.cluster.plan;

import dev.cellar.error.ProblemException;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The daily hours in which balancing may start moves, by the clock on the wall in a time zone. */
record MoveWindow(LocalTime opens, LocalTime closes, ZoneId zone) {
  private static final Pattern FORM =
      Pattern.compile("([0-9]{1,2}):([0-9]{2}) ?- ?([0-9]{1,2}):([0-9]{2}) +(\\S+)");

  /** Reads {@code 22:00-06:00 Europe/Paris}. */
  static MoveWindow parse(String text) {
    Matcher parts = FORM.matcher(text.strip());
    if (!parts.matches()) {
      throw ProblemException.badRequest(
          "moveWindow must be hours and a time zone, such as '22:00-06:00 Europe/Paris', not '%s'"
              .formatted(text));
    }
    try {
      LocalTime opens = time(parts.group(1), parts.group(2));
      LocalTime closes = time(parts.group(3), parts.group(4));
      if (opens.equals(closes)) {
        throw ProblemException.badRequest(
            "moveWindow opens and closes at the same time; set it to off to allow any time");
      }
      return new MoveWindow(opens, closes, ZoneId.of(parts.group(5)));
    } catch (DateTimeException e) {
      throw ProblemException.badRequest("moveWindow '%s': %s".formatted(text, e.getMessage()));
    }
  }

  boolean isOpenAt(long micros) {
    LocalTime time = LocalTime.ofInstant(Instant.EPOCH.plus(micros, ChronoUnit.MICROS), zone);
    boolean opened = !time.isBefore(opens);
    boolean closed = !time.isBefore(closes);
    return opens.isBefore(closes) ? opened && !closed : opened || !closed;
  }

  @Override
  public String toString() {
    return opens + "-" + closes + " " + zone;
  }

  private static LocalTime time(String hour, String minute) {
    return hour.equals("24") && minute.equals("00")
        ? LocalTime.MIDNIGHT
        : LocalTime.of(Integer.parseInt(hour), Integer.parseInt(minute));
  }
}
