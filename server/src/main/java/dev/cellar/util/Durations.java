package dev.cellar.util;

import dev.cellar.api.BadInputException;
import dev.cellar.api.Units;
import dev.cellar.error.ProblemException;

/** {@link Units#DURATION} with the server's errors. */
public final class Durations {

  private Durations() {}

  /** Returns microseconds. {@code name} is the setting to blame for a bad value. */
  public static long parseMicros(String name, String text) {
    return BadInputException.translating(
        ProblemException::new, () -> Units.DURATION.parse(name, text));
  }

  public static String formatMicros(long micros) {
    return Units.DURATION.format(micros);
  }
}
