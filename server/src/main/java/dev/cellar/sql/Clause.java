package dev.cellar.sql;

import java.util.List;
import java.util.stream.Stream;

/** A piece of SQL and the values of its placeholders. */
public record Clause(String text, List<Object> values) {
  static Clause among(String test, List<?> values) {
    return new Clause(test + Sql.placeholders(values.size()), List.copyOf(values));
  }

  /** Conditions that between them choose these positions of a partition. */
  static List<Clause> atPositions(long partition, List<Long> positions) {
    Clause filed = new Clause("part = ?", List.of(partition));
    return StatementGroups.padded(positions, 256).stream()
        .map(group -> filed.and(among("position IN ", group)))
        .toList();
  }

  public Clause and(Clause other) {
    return new Clause(
        text + " AND " + other.text,
        Stream.concat(values.stream(), other.values.stream()).toList());
  }
}
