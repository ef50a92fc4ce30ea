package dev.cellar.cli.transfer.mirror;

import static java.util.Objects.requireNonNull;

import dev.cellar.cli.CommandException;
import dev.cellar.cli.transfer.importing.SourceDatabase;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The mirrored tables as they are defined now. */
record Schema(
    String name, boolean foldsCase, Map<String, MirroredTable> tables, List<ForeignKey> cascades) {
  /** {@code chosen} is empty for every table. */
  static Schema read(SourceDatabase database, List<String> chosen) {
    String name = database.value("SELECT DATABASE()");
    List<String> all =
        database.rows("SHOW FULL TABLES").stream()
            .filter(row -> !row.get(1).matches("VIEW|SEQUENCE"))
            .map(List::getFirst)
            .toList();
    Map<String, MirroredTable> tables = new TreeMap<>();
    List<ForeignKey> cascades = new ArrayList<>();
    for (String table : chosen.isEmpty() ? all : chosen.stream().distinct().toList()) {
      if (!all.contains(table)) {
        throw new CommandException(
            "%s has no table %s that this user may read".formatted(name, table));
      }
      MirroredTable described = MirroredTable.describe(database, table);
      tables.put(table, described);
      cascades.addAll(ForeignKey.in(table, described.definition()));
    }
    if (tables.isEmpty()) {
      throw new CommandException(name + " has no table that this user may read");
    }
    return new Schema(
        name, !database.value("SELECT @@lower_case_table_names").equals("0"), tables, cascades);
  }

  /** A cascade is not logged, so it can be followed only from its parent's changes. */
  Schema requireParents() {
    for (ForeignKey key : cascades) {
      if (key.parentSchema() != null || !tables.containsKey(key.parent())) {
        throw new CommandException(
            "a foreign key cascades into %s from %s%s, which is not mirrored; mirror both from one schema, or neither"
                .formatted(
                    key.child(),
                    key.parentSchema() == null ? "" : key.parentSchema() + ".",
                    key.parent()));
      }
    }
    return this;
  }

  MirroredTable table(String table) {
    return requireNonNull(tables.get(table), table);
  }

  @Nullable MirroredTable find(String database, String table) {
    if (!foldsCase) {
      return database.equals(name) ? tables.get(table) : null;
    }
    return tables.values().stream()
        .filter(it -> database.equalsIgnoreCase(name) && it.name().equalsIgnoreCase(table))
        .findAny()
        .orElse(null);
  }

  List<ForeignKey> cascadesFrom(String parent) {
    return cascades.stream().filter(key -> key.parent().equals(parent)).toList();
  }

  /** Adds a table, and all that cascades from it can reach. */
  void addWithDescendants(String table, Set<String> into) {
    if (into.add(table)) {
      cascadesFrom(table).forEach(key -> addWithDescendants(key.child(), into));
    }
  }

  boolean isOutdated(SourceDatabase database) {
    return tables.values().stream()
        .anyMatch(it -> !it.definition().equals(MirroredTable.definitionOf(database, it.name())));
  }
}
