package dev.cellar.cli.transfer.importing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import dev.cellar.cli.CellOutput;
import dev.cellar.cli.CommandException;
import dev.cellar.client.InvalidRequestException;
import dev.cellar.client.Json;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A table's columns, and how a row of it becomes a cell.
 *
 * @param key the indexes of the columns that make the row key
 * @param seek the leading columns of the primary key that a read can go on from
 * @param unique whether {@code key} is the primary key
 */
record SourceTable(
    SourceDatabase database,
    String name,
    List<Column> columns,
    List<Integer> key,
    List<Integer> seek,
    boolean unique) {
  private static final JsonFactory JSON = Json.newFactory();

  /** {@code large} is whether a value can be too long for a cell, and perhaps for memory. */
  record Column(String name, SqlType type, boolean large) {
    String select() {
      String value = type.select(quote(name));
      return large ? "IF(%s, NULL, %s)".formatted(tooLong(), value) : value;
    }

    String tooLong() {
      return large ? "LENGTH(%s) > %d".formatted(quote(name), Json.MAX_BYTES) : "0";
    }
  }

  /**
   * One row.
   *
   * @param values as {@link SqlType#read} gives them
   * @param tooLong whether some value was left in the database
   */
  record SqlRow(List<byte @Nullable []> values, boolean tooLong) {}

  /** {@code keyNames} is empty for the primary key. */
  static SourceTable describe(SourceDatabase database, String name, List<String> keyNames) {
    // Columns that the user may not read are not listed either. This fails if there are any.
    database.typesOf("SELECT * FROM " + quote(name));
    List<Column> columns = columns(database, name);
    List<Integer> primary = new ArrayList<>();
    List<Integer> seek = new ArrayList<>();
    database.query(
        "SHOW INDEX FROM " + quote(name),
        List.of(),
        part -> {
          if (part.getString("Key_name").equals("PRIMARY")) {
            int index = indexOf(columns, part.getString("Column_name"));
            if (seek.size() == primary.size()
                && part.getString("Sub_part") == null
                && columns.get(index).type.seekable()) {
              seek.add(index);
            }
            primary.add(index);
          }
        });
    List<Integer> key =
        keyNames.isEmpty() ? primary : keyNames.stream().map(it -> indexOf(columns, it)).toList();
    if (key.isEmpty()) {
      throw new CommandException(
          name + " has no primary key; name the columns that tell its rows apart with --key");
    }
    boolean unique = !primary.isEmpty() && key.containsAll(primary);
    return new SourceTable(database, name, columns, key, seek, unique);
  }

  /** The number of rows. With a unique key the server's guess will do, which costs nothing. */
  long count() {
    AtomicLong count = new AtomicLong();
    String guess =
        "SELECT table_rows FROM information_schema.tables"
            + " WHERE table_schema = DATABASE() AND table_name = ?";
    database.query(
        unique ? guess : "SELECT COUNT(*) FROM " + quote(name),
        unique ? List.of(name) : List.of(),
        row -> count.set(row.getLong(1)));
    return count.get();
  }

  /**
   * Streams the rows.
   *
   * @param from null for any order; else the order of {@link #seek}, from these values if any
   */
  void read(@Nullable List<byte[]> from, Consumer<SqlRow> sink) {
    List<Object> parameters = new ArrayList<>();
    String query =
        "SELECT %s, %s FROM %s%s%s"
            .formatted(
                columns.stream().map(Column::select).collect(joining(", ")),
                columns.stream()
                    .filter(Column::large)
                    .map(column -> column.tooLong() + " OR ")
                    .collect(joining("", "", "0")),
                quote(name),
                from == null || from.isEmpty() ? "" : " WHERE " + atLeast(0, from, parameters),
                from == null
                    ? ""
                    : seek.stream()
                        .map(index -> quote(columns.get(index).name))
                        .collect(joining(", ", " ORDER BY ", "")));
    database.query(
        query,
        parameters,
        row -> {
          List<byte @Nullable []> values = new ArrayList<>(columns.size());
          for (Column column : columns) {
            values.add(column.type.read(row, values.size() + 1));
          }
          sink.accept(new SqlRow(values, row.getBoolean(columns.size() + 1)));
        });
  }

  List<byte[]> seekValues(SqlRow row) {
    return seek.stream().map(index -> requireNonNull(row.values.get(index))).toList();
  }

  ParsedRecord entry(long number, SqlRow row, String cellColumn) {
    String subject = "its key";
    try {
      List<String> parts = new ArrayList<>();
      for (int index : key) {
        byte[] value = row.values.get(index);
        if (value == null) {
          return new ParsedRecord.Bad(
              number, "its key column " + columns.get(index).name + " is NULL");
        }
        parts.add(columns.get(index).type.keyText(value));
      }
      String rowKey = ParsedRecord.rowKey(parts);
      String whose = "the key " + CellOutput.quote(rowKey);
      if (row.tooLong) {
        return new ParsedRecord.Bad(number, whose + " has a value of more than 16 MiB");
      }
      StringWriter body = new StringWriter();
      try (JsonGenerator out = JSON.createGenerator(body)) {
        out.writeStartObject();
        for (int i = 0; i < columns.size(); i++) {
          subject = whose + ", column " + columns.get(i).name;
          write(columns.get(i), row.values.get(i), out);
        }
      }
      ParsedRecord entry = ParsedRecord.of(number, rowKey, cellColumn, body.toString());
      return entry instanceof ParsedRecord.Bad bad
          ? new ParsedRecord.Bad(number, whose + ": " + bad.reason())
          : entry;
    } catch (CharacterCodingException _) {
      return new ParsedRecord.Bad(number, subject + " is not valid text");
    } catch (InvalidRequestException e) {
      return new ParsedRecord.Bad(number, subject + ": " + e.getMessage());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** SQL's NULL is null, so a JSON column that holds the document null is left out instead. */
  private static void write(Column column, byte @Nullable [] value, JsonGenerator out)
      throws IOException {
    if (value == null) {
      out.writeNullField(column.name);
    } else if (column.type != SqlType.JSON || !new String(value, UTF_8).trim().equals("null")) {
      out.writeFieldName(column.name);
      column.type.write(value, out);
    }
  }

  /** Spelled out, since servers use no index for a comparison of rows. */
  private String atLeast(int part, List<byte[]> from, List<Object> parameters) {
    Column column = columns.get(seek.get(part));
    String quoted = quote(column.name);
    Object value = column.type.parameter(from.get(part));
    parameters.add(value);
    if (part == seek.size() - 1) {
      return quoted + " >= ?";
    }
    parameters.add(value);
    return "(%s > ? OR %s = ? AND %s)"
        .formatted(quoted, quoted, atLeast(part + 1, from, parameters));
  }

  private static List<Column> columns(SourceDatabase database, String table) {
    Map<String, String> declared = new LinkedHashMap<>();
    database.query(
        "SHOW COLUMNS FROM " + quote(table),
        List.of(),
        row -> declared.put(row.getString(1), row.getString(2).replaceFirst("(?s)\\W.*", "")));
    // MariaDB declares a JSON column as LONGTEXT, and tells the two apart only in a result.
    Iterator<String> reported =
        database
            .typesOf(
                declared.keySet().stream()
                    .map(SourceTable::quote)
                    .collect(joining(", ", "SELECT ", " FROM " + quote(table))))
            .iterator();
    List<Column> columns = new ArrayList<>();
    declared.forEach((name, declaredType) -> {
      String type = reported.next().equalsIgnoreCase("json") ? "json" : declaredType;
      columns.add(
          new Column(
              name,
              SqlType.named(type)
                  .orElseThrow(() ->
                      new CommandException(
                          "the column %s is of the unknown type %s; import a view that casts it"
                              .formatted(name, type))),
              type.equals("json") || type.startsWith("long")));
    });
    return columns;
  }

  private static int indexOf(List<Column> columns, String name) {
    List<String> names = columns.stream().map(Column::name).toList();
    return IntStream.range(0, names.size())
        .filter(i -> names.get(i).equalsIgnoreCase(name))
        .findFirst()
        .orElseThrow(() ->
            new CommandException(
                "there is no column %s; the columns are %s"
                    .formatted(name, String.join(", ", names))));
  }

  private static String quote(String identifier) {
    return "`" + identifier.replace("`", "``") + "`";
  }
}
