package dev.cellar.cli.transfer.importing;

import java.util.Arrays;
import java.util.EnumMap;
import java.util.Map;
import java.util.stream.Collectors;

/** How many records met each outcome. */
final class ImportCounts {
  private final Map<ImportOutcome, Long> counts = new EnumMap<>(ImportOutcome.class);

  ImportCounts() {
    counts.put(ImportOutcome.IMPORTED, 0L);
  }

  void add(ImportOutcome outcome) {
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
                + (dryRun && count.getKey() == ImportOutcome.IMPORTED
                    ? "good"
                    : count.getKey().words))
        .collect(
            Collectors.joining(
                ", ", records() + (records() == 1 ? " record: " : " records: "), ""));
  }

  String json() {
    return Arrays.stream(ImportOutcome.values())
        .map(outcome -> ",\"" + outcome.jsonName + "\":" + counts.getOrDefault(outcome, 0L))
        .collect(Collectors.joining("", "{\"records\":" + records(), "}"));
  }
}
