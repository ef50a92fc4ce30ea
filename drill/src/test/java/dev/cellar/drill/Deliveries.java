package dev.cellar.drill;

import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Compares what consumers were given, in the order of its arrival, with what is stored. */
final class Deliveries {
  private Deliveries() {}

  /** A change may come again, but never for the first time after a later one of its cell. */
  static List<Violation> check(Check check, List<Version> delivered, List<Version> stored) {
    List<Violation> found = new ArrayList<>();
    Set<Version> kept = new HashSet<>(stored);
    Set<Version> seen = new HashSet<>();
    Map<String, Long> highest = new HashMap<>();
    for (Version change : delivered) {
      long reached = highest.merge(change.cell(), change.number(), Math::max);
      if (!seen.add(change)) {
        continue;
      }
      if (!kept.contains(change)) {
        found.add(Violation.of(check, "%s was delivered, and is not stored", change));
      } else if (change.number() < reached) {
        found.add(Violation.of(check, "%s first came after version %d", change, reached));
      }
    }
    stored.stream()
        .filter(version -> !seen.contains(version))
        .forEach(version -> found.add(Violation.of(check, "%s was never delivered", version)));
    return found;
  }
}
