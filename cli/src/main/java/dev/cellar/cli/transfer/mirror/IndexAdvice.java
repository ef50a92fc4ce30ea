package dev.cellar.cli.transfer.mirror;

import static dev.cellar.cli.transfer.importing.SourceTable.quote;
import static java.util.stream.Collectors.joining;

import dev.cellar.cli.transfer.importing.SourceTable.Column;
import dev.cellar.cli.transfer.importing.SqlType;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The commands that give the datastores the tables' secondary keys, as lines of a shell script. */
final class IndexAdvice {
  private static final int MOST_FIELDS = 8;

  /** {@code column} is empty for an expression. */
  private record Part(String column, boolean unique, boolean prefix, String kind) {}

  private IndexAdvice() {}

  static List<String> of(Schema schema) {
    List<String> plain = new ArrayList<>();
    List<String> unique = new ArrayList<>();
    for (MirroredTable table : schema.tables().values()) {
      Map<String, List<Part>> indexes = new LinkedHashMap<>();
      for (List<String> row :
          table.source().database().rows("SHOW INDEX FROM " + quote(table.name()))) {
        indexes
            .computeIfAbsent(row.get(2), _ -> new ArrayList<>())
            .add(new Part(row.get(4), row.get(1).equals("0"), !row.get(7).isEmpty(), row.get(10)));
      }
      indexes.forEach((name, parts) -> {
        boolean primary = name.equals("PRIMARY");
        describe(table, name, parts, !primary && parts.getFirst().unique ? unique : plain);
      });
    }
    if (!plain.isEmpty()) {
      plain.addFirst("# These match the source's keys, and can be created now:");
    }
    if (!unique.isEmpty()) {
      plain.add(
          "# Create the unique ones after the switch. Until then, two cells can briefly share a value:");
    }
    plain.addAll(unique);
    return plain;
  }

  private static void describe(
      MirroredTable table, String index, List<Part> parts, List<String> lines) {
    String subject = "# " + table.name() + "." + index;
    if (parts.size() > MOST_FIELDS
        || parts.stream()
            .anyMatch(it ->
                !it.column.matches("[^.,\\\\]+") || it.kind.matches("FULLTEXT|SPATIAL|VECTOR"))) {
      if (!index.equals("PRIMARY")) {
        lines.add(
            subject
                + " has no ready match: it is full-text or spatial, or has an expression, a name with . , or \\, or over 8 parts.");
      }
      return;
    }
    for (Part part : parts) {
      for (Column column : table.source().columns()) {
        String collation = column.collation();
        if (column.name().equals(part.column)
            && column.type() == SqlType.TEXT
            && !collation.matches(".*(0900|nopad)_bin")) {
          lines.add(
              "%s: %s has the collation %s, but Cellar compares bytes, so %s will count."
                  .formatted(
                      subject,
                      part.column,
                      collation,
                      collation.endsWith("_bin")
                          ? "trailing spaces"
                          : "case, accents and trailing spaces"));
        }
      }
      if (part.prefix && part.unique) {
        lines.add(
            subject + " covers a prefix of " + part.column + ", but Cellar compares all of it.");
      }
    }
    if (!index.equals("PRIMARY")) {
      String name = index.replaceAll("[^A-Za-z0-9_.-]", "_").replaceFirst("^[_.-]", "i");
      String fields = parts.stream().map(Part::column).collect(joining(","));
      lines.add(
          "cellar index create %s %s %s%s"
              .formatted(
                  table.name(),
                  name,
                  fields.matches("[\\w,]+") ? fields : "'" + fields.replace("'", "'\\''") + "'",
                  parts.getFirst().unique ? " --unique" : ""));
    }
  }
}
