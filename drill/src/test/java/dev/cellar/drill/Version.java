package dev.cellar.drill;

import dev.cellar.client.Cell;
import dev.cellar.client.Change;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A version of a cell, as stored or delivered. A tombstone's value is null. */
record Version(String cell, long number, @Nullable String value) {
  static String cell(String row, String column) {
    return row + "/" + column;
  }

  static Version of(Cell cell) {
    return new Version(
        cell(cell.row(), cell.column()),
        cell.version(),
        cell.deleted() ? null : cell.body().text());
  }

  static Version of(Change change) {
    return new Version(
        cell(change.row(), change.column()),
        change.version(),
        change.deleted() ? null : change.body().text());
  }

  /** Each cell's versions, oldest first. */
  static Map<String, List<Version>> byCell(Collection<Version> versions) {
    return versions.stream()
        .sorted(Comparator.comparingLong(Version::number))
        .collect(Collectors.groupingBy(Version::cell, TreeMap::new, Collectors.toList()));
  }
}
