package dev.cellar.cli.transfer.mirror;

import static dev.cellar.cli.transfer.importing.SourceTable.quote;
import static java.util.stream.Collectors.joining;

import dev.cellar.cli.CommandException;
import dev.cellar.cli.transfer.importing.SourceDatabase;
import dev.cellar.cli.transfer.importing.SourceTable;
import dev.cellar.cli.transfer.importing.SourceTable.Converted;
import dev.cellar.client.Json;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A table whose rows are found by their row keys.
 *
 * @param definition its {@code CREATE TABLE} statement, without the next automatic number
 */
record MirroredTable(SourceTable source, List<KeyColumn> key, String definition) {
  private static final int KEYS_IN_A_QUERY = 500;

  /** Refuses a table that the mirror cannot serve. */
  static MirroredTable describe(SourceDatabase database, String name) {
    String definition = definitionOf(database, name);
    if (!name.matches("[A-Za-z0-9][A-Za-z0-9_.-]{0,63}") || name.equals(Places.DATASTORE)) {
      throw refused(name, "has a name that no datastore can have; rename it");
    }
    if (!definition.contains("\n  PRIMARY KEY (")) {
      throw refused(name, "has no primary key; add one");
    }
    if (!definition.contains("\n) ENGINE=InnoDB")) {
      throw refused(name, "is not in InnoDB, so reading it would lock it; convert it");
    }
    if (definition.matches(
        "(?s).*(/\\* (mariadb-5\\.3|5\\.5 binary format) \\*/|\n\\)[^\n]* WITH SYSTEM VERSIONING).*")) {
      throw refused(
          name, "has system versioning, or times in a format before MySQL 5.6; rebuild it");
    }
    SourceTable source = SourceTable.describe(database, name, List.of());
    List<KeyColumn> key =
        source.key().stream().map(source.columns()::get).map(KeyColumn::new).toList();
    if (!key.stream().allMatch(KeyColumn::usable)) {
      throw refused(name, "has a key with a geometry, JSON, or a label with ? or \\; change it");
    }
    return new MirroredTable(source, key, definition);
  }

  static String definitionOf(SourceDatabase database, String name) {
    return database
        .rows("SHOW CREATE TABLE " + quote(name))
        .getFirst()
        .get(1)
        .replaceFirst(" AUTO_INCREMENT=\\d+", "");
  }

  static CommandException refused(String table, String complaint) {
    return new CommandException(
        "the table %s %s, or choose the other tables with --table".formatted(table, complaint));
  }

  String name() {
    return source.name();
  }

  List<String> keyNames() {
    return key.stream().map(part -> part.column().name()).toList();
  }

  /** Null if the values do not make a key of the table as it is now. */
  @Nullable String rowKey(List<RowImages.@Nullable Value> logged) {
    List<String> parts = new ArrayList<>();
    for (RowImages.Value value : logged) {
      String text = value == null ? null : key.get(parts.size()).text(value, source.database());
      if (text == null) {
        return null;
      }
      parts.add(text);
    }
    return SourceTable.rowKey(parts);
  }

  /** Undoes {@link SourceTable#rowKey}. */
  static List<String> split(String rowKey, int columns) {
    if (columns == 1) {
      return List.of(rowKey);
    }
    List<String> parts = new ArrayList<>();
    StringBuilder part = new StringBuilder();
    for (int i = 0; i < rowKey.length(); i++) {
      char c = rowKey.charAt(i);
      if (c == '|') {
        parts.add(part.toString());
        part.setLength(0);
      } else {
        part.append(c == '\\' && i + 1 < rowKey.length() ? rowKey.charAt(++i) : c);
      }
    }
    parts.add(part.toString());
    return parts;
  }

  /** The key's values as SQL, or none if no row can have that key. */
  List<String> literals(String rowKey) {
    List<String> parts = split(rowKey, key.size());
    List<String> literals = new ArrayList<>();
    for (int i = 0; i < key.size(); i++) {
      String literal = parts.size() == key.size() ? key.get(i).literal(parts.get(i)) : null;
      if (literal == null) {
        return List.of();
      }
      literals.add(literal);
    }
    return literals;
  }

  /** A condition for these keys. Under a collation, it can also match another spelling. */
  String matching(Collection<String> rowKeys) {
    List<List<String>> keys =
        rowKeys.stream().map(this::literals).filter(it -> !it.isEmpty()).toList();
    if (keys.isEmpty()) {
      return "FALSE";
    }
    return key.size() == 1
        ? keys.stream().map(List::getFirst).collect(joining(",", column(0) + " IN (", ")"))
        : keys.stream().map(values -> equalUpTo(values, key.size())).collect(joining(" OR "));
  }

  /** Streams the rows with exactly these keys, and returns the keys that have none. */
  Set<String> read(Collection<String> rowKeys, SourceTable columns, Consumer<Converted> sink) {
    Set<String> absent = new LinkedHashSet<>(rowKeys);
    List<String> all = List.copyOf(absent);
    for (int from = 0; from < all.size(); from += KEYS_IN_A_QUERY) {
      columns.select(
          "WHERE " + matching(all.subList(from, Math.min(all.size(), from + KEYS_IN_A_QUERY))),
          row -> {
            if (absent.remove(row.key())) {
              sink.accept(row);
            }
          });
    }
    return absent;
  }

  /** Streams the rows after a key, in the key's order. */
  void readAfter(@Nullable String rowKey, int limit, Consumer<Converted> sink) {
    List<String> from = rowKey == null ? List.of() : literals(rowKey);
    // Spelled out, since servers use no index for a comparison of rows.
    String after =
        IntStream.range(0, from.size())
            .mapToObj(
                i -> (i == 0 ? "" : equalUpTo(from, i) + " AND ") + column(i) + " > " + from.get(i))
            .collect(joining(" OR "));
    source.select(
        (from.isEmpty() ? "" : "WHERE " + after)
            + IntStream.range(0, key.size())
                .mapToObj(this::column)
                .collect(joining(",", " ORDER BY ", ""))
            + " LIMIT "
            + limit,
        sink);
  }

  /** The row's body. A row that cannot have one stops the mirror. */
  Json bodyOf(Converted row) {
    if (row.body() == null) {
      throw new CommandException(
          "a row of %s cannot become a cell: %s. Change the row, and run the mirror again"
              .formatted(name(), row.problem()));
    }
    return row.body();
  }

  private String equalUpTo(List<String> values, int parts) {
    return IntStream.range(0, parts)
        .mapToObj(i -> column(i) + " = " + values.get(i))
        .collect(joining(" AND "));
  }

  private String column(int part) {
    return quote(key.get(part).column().name());
  }
}
