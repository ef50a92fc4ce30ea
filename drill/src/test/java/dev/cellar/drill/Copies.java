package dev.cellar.drill;

import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** Compares the rows that several nodes should all hold. */
final class Copies {
  private Copies() {}

  static List<Violation> check(Check check, String what, Map<String, Set<String>> rowsByNode) {
    if (rowsByNode.size() < 2) {
      return List.of(Violation.of(check, "%s is only on %s", what, rowsByNode.keySet()));
    }
    Set<String> all = new TreeSet<>();
    rowsByNode.values().forEach(all::addAll);
    List<Violation> found = new ArrayList<>();
    rowsByNode.forEach((node, rows) -> {
      List<String> lacking = all.stream().filter(row -> !rows.contains(row)).toList();
      if (!lacking.isEmpty()) {
        found.add(
            Violation.of(
                check,
                "%s lacks %d rows of %s, such as %s",
                node,
                lacking.size(),
                what,
                lacking.getFirst()));
      }
    });
    return found;
  }
}
