package dev.cellar.index;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cellar.error.ProblemException;
import dev.cellar.json.FieldPath;
import dev.cellar.model.CellKey;
import dev.cellar.util.Bytes;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What an index covers, which never changes.
 *
 * @param fields dotted paths; the first one places an entry
 * @param ranged whether entries lie in order of the first field, and not by its hash
 * @param include the paths whose values its entries keep, or null for none
 * @param unique whether two cells are kept from having the same value
 * @param items if it is a table's secondary index, that. It then has no column and no fields.
 */
public record IndexDefinition(
    Bytes column,
    List<String> fields,
    boolean ranged,
    @Nullable List<String> include,
    boolean unique,
    @Nullable ItemIndex items) {
  public static final int MAX_FIELDS = 8;
  private static final int MAX_PATH_STEPS = 16;
  private static final int MAX_INCLUDED = 32;

  public IndexDefinition(
      Bytes column, List<String> fields, boolean ranged, @Nullable List<String> include) {
    this(column, fields, ranged, include, false, null);
  }

  public static IndexDefinition of(ItemIndex items) {
    return new IndexDefinition(Bytes.EMPTY, List.of(), false, null, false, items);
  }

  /** Whether it has the cells of this column. */
  boolean takes(Bytes cellColumn) {
    return items != null || column.equals(cellColumn);
  }

  IndexDefinition withUnique(boolean wanted) {
    return new IndexDefinition(column, fields, ranged, include, wanted, items);
  }

  /** Refuses what a user cannot have meant. */
  public static IndexDefinition checked(
      String column, List<String> fields, boolean ranged, List<String> include) {
    if (fields.isEmpty() || fields.size() > MAX_FIELDS) {
      throw ProblemException.badRequest(
          "an index has 1 to %d fields, not %d".formatted(MAX_FIELDS, fields.size()));
    }
    for (String field : fields) {
      List<String> steps = List.of(checkText("field", field).text().split("\\.", -1));
      if (steps.contains("") || steps.size() > MAX_PATH_STEPS) {
        throw ProblemException.badRequest(
            "a field is up to %d names joined by dots, such as driver.id, not '%s'"
                .formatted(MAX_PATH_STEPS, field));
      }
      if (Collections.frequency(fields, field) > 1) {
        throw ProblemException.badRequest("the field '" + field + "' is named twice");
      }
    }
    if (include.size() > MAX_INCLUDED) {
      throw ProblemException.badRequest(
          "an index includes at most %d paths, not %d".formatted(MAX_INCLUDED, include.size()));
    }
    if (include.stream().map(FieldPath::parse).distinct().count() < include.size()) {
      throw ProblemException.badRequest("include names a path twice");
    }
    return new IndexDefinition(
        checkText("column", column),
        List.copyOf(fields),
        ranged,
        include.isEmpty() ? null : List.copyOf(include));
  }

  /** The paths that can be read from its entries: none, or its fields and what it includes. */
  List<FieldPath> kept() {
    return include == null
        ? List.of()
        : Stream.concat(
                fields.stream().map(FieldPath::verbatim), include.stream().map(FieldPath::parse))
            .toList();
  }

  private static Bytes checkText(String what, String text) {
    if (!UTF_8.newEncoder().canEncode(text)) {
      throw ProblemException.badRequest("a " + what + " must be valid UTF-8");
    }
    return CellKey.checkName(what, Bytes.utf8(text), CellKey.MAX_COLUMN_BYTES);
  }
}
