package dev.cellar.util;

import dev.cellar.error.ProblemException;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads and writes a whole number followed by one of some units, listed largest first. */
record Units(String expected, List<String> units, List<Long> factors, long maximum) {
  private static final Pattern AMOUNT = Pattern.compile("([0-9]{1,18}) ?([A-Za-z]*)");

  long parse(String name, String text) {
    Matcher amount = AMOUNT.matcher(text);
    int unit = amount.matches() ? units.indexOf(amount.group(2)) : -1;
    if (unit < 0) {
      throw ProblemException.badRequest("%s must be %s, not '%s'".formatted(name, expected, text));
    }
    long count = Long.parseLong(amount.group(1));
    if (count > maximum / factors.get(unit)) {
      throw ProblemException.badRequest("%s must be at most %s".formatted(name, format(maximum)));
    }
    return count * factors.get(unit);
  }

  String format(long value) {
    int unit = 0;
    while (unit < units.size() - 1 && value % factors.get(unit) != 0) {
      unit++;
    }
    return value / factors.get(unit) + units.get(unit);
  }
}
