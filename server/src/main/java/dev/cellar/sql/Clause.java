package dev.cellar.sql;

import java.util.List;
import java.util.stream.Stream;

/** A piece of SQL and the values of its placeholders. */
public record Clause(String text, List<Object> values) {
  public Clause and(Clause other) {
    return new Clause(
        text + " AND " + other.text,
        Stream.concat(values.stream(), other.values.stream()).toList());
  }
}
