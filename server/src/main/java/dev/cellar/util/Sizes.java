package dev.cellar.util;

import dev.cellar.api.BadInputException;
import dev.cellar.api.Units;
import dev.cellar.error.ProblemException;

/** {@link Units#SIZE} with the server's errors. */
public final class Sizes {

  private Sizes() {}

  /** {@code name} is the setting to blame for a bad value. */
  public static long parse(String name, String text) {
    return BadInputException.translating(ProblemException::new, () -> Units.SIZE.parse(name, text));
  }

  /** The exact count, in the largest unit that divides it. */
  public static String format(long bytes) {
    return Units.SIZE.format(bytes);
  }

  /** A size such as {@code 512 B} or {@code 1.5 MiB}. */
  public static String rounded(long bytes) {
    return Units.roundedSize(bytes);
  }
}
