package dev.cellar.cli.transfer;

import dev.cellar.cli.CellOutput;
import dev.cellar.cli.CommandException;
import dev.cellar.cli.Terminal;
import dev.cellar.client.Cell;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Cells as a table for spreadsheets, in which no text becomes a formula. */
final class CsvExport {
  /** As many as a spreadsheet has. */
  private static final int MAX_COLUMNS = 16_384;

  private static final int MAX_HEADER_CHARACTERS = 1 << 22;

  /** The column of a body that is not an object. */
  private static final String WHOLE_BODY = "body";

  /** Spreadsheets skip leading spaces, and some take the full-width signs too. */
  private static final Pattern FORMULA =
      Pattern.compile("[\\t\\r\\n]|[\\p{Z}\\p{C}]*+[-=+@\uFF0D\uFF1D\uFF0B\uFF20]");

  private final Terminal terminal;
  private final CellOutput.Lines lines;

  CsvExport(Terminal terminal) {
    this.terminal = terminal;
    this.lines = new CellOutput.Lines(terminal);
  }

  /** Prints a column for each path. */
  void print(Iterator<Cell> cells, List<String> paths) {
    List<List<String>> split = paths.stream().map(CsvExport::names).toList();
    print(header(paths));
    cells.forEachRemaining(cell -> {
      Map<String, String> members = JsonParts.members(cell.body().text().strip());
      print(keys(cell) + fields(split.stream().map(names -> valueAt(members, names))));
    });
    lines.flush();
  }

  /** Prints a column for each field of any body. The cells wait on disk until all are known. */
  void print(Iterator<Cell> cells) throws IOException {
    Path spool = Files.createTempFile("cellar-export", null);
    spool.toFile().deleteOnExit();
    try {
      Set<String> names = spool(cells, spool);
      print(header(names));
      try (BufferedReader in = Files.newBufferedReader(spool)) {
        for (String keys = in.readLine(); keys != null; keys = in.readLine()) {
          print(JsonParts.text(keys) + fields(names.stream().map(columns(in.readLine())::get)));
        }
      }
      lines.flush();
    } finally {
      Files.deleteIfExists(spool);
    }
  }

  /** Writes two lines for each cell, its keys and its body, and gives the fields' names. */
  private static Set<String> spool(Iterator<Cell> cells, Path file) throws IOException {
    Set<String> names = new LinkedHashSet<>();
    long characters = 0;
    try (Writer out = Files.newBufferedWriter(file)) {
      while (cells.hasNext()) {
        Cell cell = cells.next();
        String body = JsonParts.compact(cell.body().text());
        for (String name : columns(body).keySet()) {
          characters += names.add(name) ? name.length() : 0;
        }
        if (names.size() + 2 > MAX_COLUMNS || characters > MAX_HEADER_CHARACTERS) {
          throw new CommandException(
              "the bodies have too many different fields for a table; choose some with --select");
        }
        out.write(CellOutput.quote(keys(cell)) + "\n" + body + "\n");
      }
    }
    return names;
  }

  private void print(String line) {
    if (terminal.interactive()) {
      terminal.print(line);
    } else {
      lines.add(line);
    }
  }

  private static Map<String, String> columns(String body) {
    return body.startsWith("{") ? JsonParts.members(body) : Map.of(WHOLE_BODY, body);
  }

  private static String header(Collection<String> names) {
    return Stream.concat(Stream.of(unused("row", names), unused("column", names)), names.stream())
        .map(CsvExport::text)
        .collect(Collectors.joining(","));
  }

  private static String unused(String name, Collection<String> names) {
    return names.contains(name) ? unused("_" + name, names) : name;
  }

  private static String keys(Cell cell) {
    return text(cell.row()) + "," + text(cell.column());
  }

  private static String fields(Stream<@Nullable String> values) {
    return values.map(json -> "," + field(json)).collect(Collectors.joining());
  }

  private static String field(@Nullable String json) {
    if (json == null || json.equals("null")) {
      return "";
    }
    return switch (json.charAt(0)) {
      case '"' -> text(JsonParts.text(json));
      case '{', '[' -> text(JsonParts.compact(json));
      default -> json;
    };
  }

  /** An apostrophe is how a spreadsheet is told that text follows. */
  private static String text(String value) {
    return (FORMULA.matcher(value).lookingAt() ? "\"'" : "\"") + value.replace("\"", "\"\"") + '"';
  }

  /** Splits a path as {@code where} does. */
  private static List<String> names(String path) {
    return Stream.of(path.replaceFirst("^\\\\\\$", "\\$").split("(?<!\\\\)\\.", -1))
        .map(name -> name.replace("\\.", "."))
        .toList();
  }

  /** A dot of the path may also stand inside a member's name. */
  private static @Nullable String valueAt(Map<String, String> members, List<String> names) {
    for (int used = names.size(); used > 0; used--) {
      String member = members.get(String.join(".", names.subList(0, used)));
      String value = member == null ? null : valueAt(member, names.subList(used, names.size()));
      if (value != null) {
        return value;
      }
    }
    return null;
  }

  /** A path through an array gives an array of what it finds. */
  private static @Nullable String valueAt(String json, List<String> names) {
    if (names.isEmpty()) {
      return json;
    }
    if (!json.startsWith("[")) {
      return valueAt(JsonParts.members(json), names);
    }
    return JsonParts.elements(json).stream()
        .map(element -> valueAt(element, names))
        .filter(Objects::nonNull)
        .collect(Collectors.joining(",", "[", "]"));
  }
}
