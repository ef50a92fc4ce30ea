package dev.cellar.util;

import java.util.List;
import java.util.Locale;

/** Byte counts as users write them: {@code 4096}, {@code 64MB}, {@code 1GiB}. */
public final class Sizes {
  private static final Units BYTES =
      new Units(
          "a size such as 64MB or 1GiB",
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
              1L),
          1L << 50);

  private Sizes() {}

  /** {@code name} is the setting to blame for a bad value. */
  public static long parse(String name, String text) {
    return BYTES.parse(name, text);
  }

  /** The exact count, in the largest unit that divides it. */
  public static String format(long bytes) {
    return bytes == 0 ? "0B" : BYTES.format(bytes);
  }

  /** A size such as {@code 512 B} or {@code 1.5 MiB}. */
  public static String rounded(long bytes) {
    int unit = bytes < 1024 ? 0 : (63 - Long.numberOfLeadingZeros(bytes)) / 10;
    return unit == 0
        ? bytes + " B"
        : String.format(
            Locale.ROOT, "%.1f %ciB", (double) bytes / (1L << (10 * unit)), " KMGTPE".charAt(unit));
  }
}
