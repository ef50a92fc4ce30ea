package dev.cellar.cli.transfer.importing;

import dev.cellar.cli.CellOutput;
import dev.cellar.client.InvalidRequestException;
import dev.cellar.client.Json;
import java.math.BigDecimal;
import java.util.Locale;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What the values of a CSV column become. */
enum FieldType {
  TEXT,
  NUMBER,
  BOOLEAN,
  JSON;

  private static final Pattern JSON_NUMBER =
      Pattern.compile("-?(0|[1-9][0-9]*+)(\\.[0-9]++)?([eE][+-]?[0-9]{1,3})?");

  /** What a column that was declared a number may hold besides: {@code 007}, {@code +.5}. */
  private static final Pattern LOOSE_NUMBER =
      Pattern.compile("(?=.{1,1000}$)[+-]?([0-9]++\\.?[0-9]*+|\\.[0-9]++)([eE][+-]?[0-9]{1,9})?");

  static FieldType named(String name) {
    return switch (name.strip().toLowerCase(Locale.ROOT)) {
      case "text", "string" -> TEXT;
      case "number" -> NUMBER;
      case "boolean" -> BOOLEAN;
      case "json" -> JSON;
      default ->
          throw new IllegalArgumentException(
              "--type takes text, number, boolean or json, not '" + name + "'");
    };
  }

  /** Whether the value is a JSON number as it stands, so that storing it as one loses nothing. */
  static boolean isExactNumber(String value, boolean decimalComma) {
    return isJsonNumber(withPoint(value, decimalComma));
  }

  /** Nearly every value is settled without the pattern, which would double the time of a file. */
  private static boolean isJsonNumber(String value) {
    int length = value.length();
    int point = value.indexOf('.');
    for (int i = 0; i < length; i++) {
      char next = value.charAt(i);
      if (i != point && (next < '0' || next > '9')) {
        return (next == '-' || next == 'e' || next == 'E') && JSON_NUMBER.matcher(value).matches();
      }
    }
    int whole = point < 0 ? length : point;
    return whole > 0 && point != length - 1 && (whole == 1 || value.charAt(0) != '0');
  }

  /** The value as JSON text, or null if it is not of this type. */
  @Nullable String toJson(String value, boolean decimalComma) {
    if (this != TEXT && value.isBlank()) {
      return "null";
    }
    return switch (this) {
      case TEXT -> CellOutput.quote(value);
      case NUMBER -> number(withPoint(value.strip(), decimalComma));
      case BOOLEAN ->
          switch (value.strip().toLowerCase(Locale.ROOT)) {
            case "true", "yes", "1" -> "true";
            case "false", "no", "0" -> "false";
            default -> null;
          };
      case JSON -> json(value);
    };
  }

  /** Swaps the two marks, so that where the comma is decimal, a point spoils the number. */
  private static String withPoint(String value, boolean decimalComma) {
    return decimalComma ? value.replace('.', '_').replace(',', '.') : value;
  }

  private static @Nullable String number(String value) {
    if (isJsonNumber(value)) {
      return value;
    }
    return LOOSE_NUMBER.matcher(value).matches() ? new BigDecimal(value).toString() : null;
  }

  private static @Nullable String json(String value) {
    try {
      return Json.parse(value).text();
    } catch (InvalidRequestException _) {
      return null;
    }
  }
}
