package dev.cellar.util;

import java.util.List;

/**
 * Durations as users write them: {@code 250ms}, {@code 30s}, {@code 5m}, {@code 2h}, {@code 7d}.
 */
public final class Durations {
  private static final Units MICROS =
      new Units(
          "a duration such as 30s, 5m or 7d",
          List.of("d", "h", "m", "s", "ms"),
          List.of(86_400_000_000L, 3_600_000_000L, 60_000_000L, 1_000_000L, 1_000L),
          36_500 * 86_400_000_000L);

  private Durations() {}

  /** Returns microseconds. {@code name} is the setting to blame for a bad value. */
  public static long parseMicros(String name, String text) {
    return MICROS.parse(name, text);
  }

  public static String formatMicros(long micros) {
    return micros == 0 ? "0s" : MICROS.format(micros);
  }
}
