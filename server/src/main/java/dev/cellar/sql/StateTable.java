package dev.cellar.sql;

import dev.cellar.util.Bytes;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Collection;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Named values of up to 1 MiB that commit together with cells: a replica's own state. */
public final class StateTable {
  static final String NAME = "cellar_state";

  private StateTable() {}

  static void create(Sql sql) throws SQLException {
    sql.createTable(
        NAME,
        "name %s NOT NULL, value MEDIUMBLOB NOT NULL, PRIMARY KEY (name)"
            .formatted(sql.dialect().binary(512)),
        null);
  }

  public static Map<String, Bytes> readAll(Sql sql) throws SQLException {
    return sql
        .query(
            "SELECT name, value FROM " + NAME,
            row -> Map.entry(Sql.bytes(row, 1).text(), Sql.bytes(row, 2)))
        .stream()
        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  public static void put(Sql sql, Map<String, Bytes> values) throws SQLException {
    sql.insert(
        "REPLACE INTO " + NAME + " (name, value)",
        values.entrySet().stream()
            .map(entry ->
                Arrays.<@Nullable Object>asList(Bytes.utf8(entry.getKey()), entry.getValue()))
            .toList());
  }

  public static void remove(Sql sql, Collection<String> names) throws SQLException {
    for (String name : names) {
      sql.update("DELETE FROM " + NAME + " WHERE name = ?", Bytes.utf8(name));
    }
  }

  public static void clear(Sql sql) throws SQLException {
    sql.execute("DELETE FROM " + NAME);
  }
}
