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
import dev.cellar.client.Operation;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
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
public record SourceTable(
    SourceDatabase database,
    String name,
    List<Column> columns,
    List<Integer> key,
    List<Integer> seek,
    boolean unique) {
  private static final JsonFactory JSON = Json.newFactory();

  /**
   * One column.
   *
   * @param large whether a value can be too long for a cell, and perhaps for memory
   * @param declared its type in full, such as {@code int unsigned}
   * @param collation empty if it has none
   */
  public record Column(
      String name,
      SqlType type,
      boolean large,
      String declared,
      String collation,
      boolean generated) {
    public String charset() {
      return collation.replaceFirst("_.*", "");
    }

    String select() {
      String value = type.select(quote(name));
      return large ? "IF(%s, NULL, %s)".formatted(tooLong(), value) : value;
    }

    String tooLong() {
      return large ? "LENGTH(%s) > %d".formatted(quote(name), Json.MAX_BYTES) : "0";
    }

    /**
     * A test for bytes that Unicode lacks, which the server would turn into question marks. A key
     * must also convert back to the same bytes, or two rows could share it.
     */
    Optional<String> unmappable(boolean inKey) {
      if (type != SqlType.TEXT || charset().matches("utf.*|ucs2|latin1|binary|")) {
        return Optional.empty();
      }
      String raw = quote(name);
      String unicode = "CONVERT(" + raw + " USING utf8mb4)";
      return Optional.of(
          inKey
              ? "HEX(CONVERT(%s USING %s)) <> HEX(%s)".formatted(unicode, charset(), raw)
              : "CHAR_LENGTH(REPLACE(%s, '?', '')) <> CHAR_LENGTH(REPLACE(%s, '?', ''))"
                  .formatted(unicode, raw));
    }
  }

  /**
   * One row.
   *
   * @param values as {@link SqlType#read} gives them
   * @param tooLong whether some value was left in the database
   * @param unmappable the index of a column whose text has no Unicode form, or -1
   */
  record SqlRow(List<byte @Nullable []> values, boolean tooLong, int unmappable) {}

  /**
   * A row as a cell.
   *
   * @param key null if the row has none that can be read
   * @param body null if the row cannot become a cell, for the reason in {@code problem}
   */
  public record Converted(@Nullable String key, @Nullable Json body, String problem) {}

  /** {@code keyNames} is empty for the primary key. */
  public static SourceTable describe(SourceDatabase database, String name, List<String> keyNames) {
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
  public long count() {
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
    String where = from == null || from.isEmpty() ? "" : " WHERE " + atLeast(0, from, parameters);
    String order =
        from == null
            ? ""
            : seek.stream()
                .map(index -> quote(columns.get(index).name))
                .collect(joining(", ", " ORDER BY ", ""));
    select(where + order, parameters, sink);
  }

  /** Streams the rows that the clauses after {@code FROM} choose. */
  public void select(String clauses, Consumer<Converted> sink) {
    select(" " + clauses, List.of(), row -> sink.accept(convert(row)));
  }

  /** The same table with its key columns alone. */
  public SourceTable keysOnly() {
    List<Column> kept = key.stream().map(columns::get).toList();
    List<Integer> all = IntStream.range(0, kept.size()).boxed().toList();
    return new SourceTable(database, name, kept, all, List.of(), unique);
  }

  public static String rowKey(List<String> parts) {
    return ParsedRecord.rowKey(parts);
  }

  private void select(String clauses, List<Object> parameters, Consumer<SqlRow> sink) {
    String unmappable = "-1";
    for (int i = 0; i < columns.size(); i++) {
      Optional<String> test = columns.get(i).unmappable(key.contains(i));
      if (test.isPresent()) {
        unmappable = "IF(%s, %d, %s)".formatted(test.get(), i, unmappable);
      }
    }
    String query =
        "SELECT %s, %s, %s FROM %s%s"
            .formatted(
                columns.stream().map(Column::select).collect(joining(", ")),
                columns.stream()
                    .filter(Column::large)
                    .map(column -> column.tooLong() + " OR ")
                    .collect(joining("", "", "0")),
                unmappable,
                quote(name),
                clauses);
    database.query(
        query,
        parameters,
        row -> {
          List<byte @Nullable []> values = new ArrayList<>(columns.size());
          for (Column column : columns) {
            values.add(column.type.read(row, values.size() + 1));
          }
          sink.accept(
              new SqlRow(
                  values, row.getBoolean(columns.size() + 1), row.getInt(columns.size() + 2)));
        });
  }

  List<byte[]> seekValues(SqlRow row) {
    return seek.stream().map(index -> requireNonNull(row.values.get(index))).toList();
  }

  ParsedRecord entry(long number, SqlRow row, String cellColumn) {
    Converted cell = convert(row);
    return cell.key == null || cell.body == null
        ? new ParsedRecord.Bad(number, cell.problem)
        : new ParsedRecord.Good(number, cell.key, cellColumn, cell.body);
  }

  private Converted convert(SqlRow row) {
    String rowKey = null;
    Column at = null;
    try {
      List<String> parts = new ArrayList<>();
      for (int index : key) {
        byte[] value = row.values.get(index);
        if (value == null) {
          return new Converted(
              null, null, "its key column " + columns.get(index).name + " is NULL");
        }
        parts.add(columns.get(index).type.keyText(value));
      }
      rowKey = rowKey(parts);
      Operation.get(rowKey, "BASE"); // Checks the key.
      if (row.tooLong) {
        return bad(rowKey, null, " has a value of more than 16 MiB");
      }
      if (row.unmappable >= 0) {
        return bad(rowKey, columns.get(row.unmappable), " has bytes with no exact Unicode form");
      }
      StringWriter body = new StringWriter();
      try (JsonGenerator out = JSON.createGenerator(body)) {
        out.writeStartObject();
        for (int i = 0; i < columns.size(); i++) {
          at = columns.get(i);
          write(at, row.values.get(i), out);
        }
      }
      at = null;
      return new Converted(rowKey, Json.parse(body.toString()), "");
    } catch (CharacterCodingException _) {
      return bad(rowKey, at, " is not valid text");
    } catch (InvalidRequestException e) {
      return bad(rowKey, at, ": " + e.getMessage());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Converted bad(@Nullable String key, @Nullable Column column, String complaint) {
    String subject = key == null ? "its key" : "the key " + CellOutput.quote(key);
    return new Converted(
        key, null, subject + (column == null ? "" : ", column " + column.name) + complaint);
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
    Map<String, List<String>> declared = new LinkedHashMap<>();
    database
        .rows("SHOW FULL COLUMNS FROM " + quote(table))
        .forEach(row -> declared.put(row.getFirst(), row));
    // MariaDB declares a JSON column as LONGTEXT, and tells the two apart only in a result.
    Iterator<String> reported =
        database
            .typesOf(
                declared.keySet().stream()
                    .map(SourceTable::quote)
                    .collect(joining(", ", "SELECT ", " FROM " + quote(table))))
            .iterator();
    List<Column> columns = new ArrayList<>();
    declared.forEach((name, shown) -> {
      String declaredType = shown.get(1).replaceFirst("(?s)\\W.*", "");
      String type = reported.next().equalsIgnoreCase("json") ? "json" : declaredType;
      columns.add(
          new Column(
              name,
              SqlType.named(type)
                  .orElseThrow(() ->
                      new CommandException(
                          "the column %s is of the unknown type %s; import a view that casts it"
                              .formatted(name, type))),
              type.equals("json") || type.startsWith("long"),
              shown.get(1),
              shown.get(2),
              shown.get(6).matches(".*(VIRTUAL|STORED) GENERATED.*")));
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

  public static String quote(String identifier) {
    return "`" + identifier.replace("`", "``") + "`";
  }
}
