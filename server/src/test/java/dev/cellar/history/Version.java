package dev.cellar.history;

import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A version of a cell, as stored or delivered. A tombstone's value is null. */
public record Version(String cell, long number, @Nullable String value) {
  public static String cell(String row, String column) {
    return row + "/" + column;
  }

  /** Each cell's versions, oldest first. */
  public static Map<String, List<Version>> byCell(Collection<Version> versions) {
    return versions.stream()
        .sorted(Comparator.comparingLong(Version::number))
        .collect(Collectors.groupingBy(Version::cell, TreeMap::new, Collectors.toList()));
  }
}
