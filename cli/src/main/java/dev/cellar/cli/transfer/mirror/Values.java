package dev.cellar.cli.transfer.mirror;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.cli.transfer.importing.SourceTable;
import dev.cellar.cli.transfer.importing.SourceTable.Column;
import dev.cellar.cli.transfer.importing.SqlType;
import dev.cellar.client.Json;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The way back from a body's fields to SQL, and when two spellings are the same value. */
final class Values {
  private static final Comparator<JsonNode> BY_VALUE =
      (a, b) ->
          a.isNumber() && b.isNumber()
              ? a.decimalValue().compareTo(b.decimalValue())
              : a.equals(b) ? 0 : 1;

  /** A change that its table cannot take. */
  static final class Misfit extends RuntimeException {
    private static final long serialVersionUID = 1;

    Misfit(String reason) {
      super(reason);
    }
  }

  private Values() {}

  /** The parameter that stores a field. For a JSON column, a missing field is the document null. */
  static @Nullable Object parameter(Column column, JsonNode field) {
    if (field.isNull()) {
      return null;
    }
    return switch (column.type()) {
      case JSON -> field.isMissingNode() ? "null" : Json.from(field).text();
      case EXACT_NUMBER, YEAR, BITS, FLOAT, DOUBLE -> {
        BigDecimal number = number(field);
        if (number == null || Math.abs((long) number.scale()) > 400) {
          throw new Misfit(
              "the field " + column.name() + " must be a number that its column can hold");
        }
        yield column.type() == SqlType.FLOAT
            ? floatParameter(number)
            : column.type() == SqlType.DOUBLE ? (Object) number.doubleValue() : number;
      }
      case BINARY, OPAQUE -> {
        try {
          yield Base64.getDecoder().decode(text(column, field));
        } catch (IllegalArgumentException _) {
          throw new Misfit("the field " + column.name() + " must be Base64");
        }
      }
      case DATETIME, TIMESTAMP -> text(column, field).replace('T', ' ').replaceFirst("Z$", "");
      case TEXT, CHOICE, ADDRESS, LOCAL_TIME -> text(column, field);
    };
  }

  /** The fields in which a cell is not the row. A missing field equals a NULL, but for JSON. */
  static List<String> differing(SourceTable table, JsonNode row, JsonNode cell) {
    List<String> fields = new ArrayList<>(unknown(table, cell));
    for (Column column : table.columns()) {
      JsonNode stored = row.path(column.name());
      JsonNode field = cell.path(column.name());
      boolean bothEmpty = field.isMissingNode() && stored.isNull() && column.type() != SqlType.JSON;
      if (!bothEmpty && !same(column, stored, field)) {
        fields.add(column.name());
      }
    }
    return fields;
  }

  /** The fields that have no column. */
  static List<String> unknown(SourceTable table, JsonNode cell) {
    Set<String> fields = new LinkedHashSet<>();
    cell.fieldNames().forEachRemaining(fields::add);
    table.columns().forEach(column -> fields.remove(column.name()));
    return List.copyOf(fields);
  }

  static boolean same(Column column, JsonNode stored, JsonNode field) {
    if (stored.equals(BY_VALUE, field)) {
      return true;
    }
    BigDecimal number = number(field);
    boolean numbers = stored.isNumber() && number != null;
    boolean texts = stored.isTextual() && field.isTextual();
    return switch (column.type()) {
      case EXACT_NUMBER, BITS -> numbers && stored.decimalValue().compareTo(number) == 0;
      case DATETIME, TIMESTAMP, LOCAL_TIME -> texts && instant(stored).equals(instant(field));
      case CHOICE ->
          texts && column.declared().startsWith("set") && members(stored).equals(members(field));
      default -> false;
    };
  }

  /** The largest float is printed rounded up, to a number that servers refuse. */
  private static Object floatParameter(BigDecimal number) {
    return Float.isFinite(number.floatValue())
        ? (double) number.floatValue()
        : number.doubleValue();
  }

  private static @Nullable BigDecimal number(JsonNode field) {
    if (field.isBoolean()) {
      return field.asBoolean() ? BigDecimal.ONE : BigDecimal.ZERO;
    }
    return field.isNumber() ? field.decimalValue() : null;
  }

  private static String text(Column column, JsonNode field) {
    if (!field.isTextual()) {
      throw new Misfit("the field " + column.name() + " must be a string");
    }
    return field.asText();
  }

  private static String instant(JsonNode time) {
    String text = time.asText().replace(' ', 'T').replaceFirst("Z$", "");
    return text.contains(".") ? text.replaceFirst("\\.?0*$", "") : text;
  }

  private static Set<String> members(JsonNode set) {
    return new HashSet<>(List.of(set.asText().split(",", -1)));
  }
}
