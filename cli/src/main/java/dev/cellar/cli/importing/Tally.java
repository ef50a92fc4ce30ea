package dev.cellar.cli.importing;

import java.util.Arrays;
import java.util.EnumMap;
import java.util.Map;
import java.util.stream.Collectors;

/** How many records met each outcome. */
final class Tally {
  private final Map<Outcome, Long> counts = new EnumMap<>(Outcome.class);

  Tally() {
    counts.put(Outcome.IMPORTED, 0L);
  }

  void add(Outcome outcome) {
    counts.merge(outcome, 1L, Long::sum);
  }

  long records() {
    return counts.values().stream().mapToLong(Long::longValue).sum();
  }

  boolean leftDataOut() {
    return counts.keySet().stream().anyMatch(outcome -> outcome.leavesDataOut);
  }

  String words(boolean dryRun) {
    return counts.entrySet().stream()
        .map(count ->
            count.getValue()
                + " "
                + (dryRun && count.getKey() == Outcome.IMPORTED ? "good" : count.getKey().words))
        .collect(
            Collectors.joining(
                ", ", records() + (records() == 1 ? " record: " : " records: "), ""));
  }

  String json() {
    return Arrays.stream(Outcome.values())
        .map(outcome -> ",\"" + outcome.jsonName + "\":" + counts.getOrDefault(outcome, 0L))
        .collect(Collectors.joining("", "{\"records\":" + records(), "}"));
  }
}
