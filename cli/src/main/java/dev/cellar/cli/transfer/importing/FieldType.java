package dev.cellar.cli.transfer.importing;

import dev.cellar.cli.CellOutput;
import dev.cellar.client.InvalidRequestException;
import dev.cellar.client.Json;
import java.math.BigDecimal;
import java.util.Locale;
import java.util.Optional;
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
      Pattern.compile("[+-]?([0-9]++\\.?[0-9]*+|\\.[0-9]++)([eE][+-]?[0-9]{1,9})?");

  private static final Pattern ACCOUNTING_SIGN = Pattern.compile("^\\((.+)\\)$|^(.+)-$");
  private static final int MAX_LOOSE_CHARACTERS = 1000;

  /** The type that gives such a value. Null and empty text say nothing of their column. */
  static Optional<FieldType> of(String json) {
    return json.equals("null") || json.equals("\"\"")
        ? Optional.empty()
        : Optional.of(
            switch (json.charAt(0)) {
              case '"' -> TEXT;
              case 't', 'f' -> BOOLEAN;
              case '{', '[' -> JSON;
              default -> NUMBER;
            });
  }

  String word() {
    return name().toLowerCase(Locale.ROOT);
  }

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
  static boolean isExactNumber(String value, Notation notation) {
    return isJsonNumber(notation.plain(value));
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
  @Nullable String toJson(String value, Notation notation) {
    if (this != TEXT && value.isBlank()) {
      return "null";
    }
    return switch (this) {
      case TEXT -> CellOutput.quote(value);
      case NUMBER -> number(value.strip(), notation);
      case BOOLEAN ->
          switch (value.strip().toLowerCase(Locale.ROOT)) {
            case "true", "yes", "1" -> "true";
            case "false", "no", "0" -> "false";
            default -> null;
          };
      case JSON -> json(value);
    };
  }

  /** The value with ASCII's digits, and with a minus in front however its sign was written. */
  static String withPlainSign(String value) {
    if (value.length() > MAX_LOOSE_CHARACTERS) {
      return value;
    }
    StringBuilder ascii = new StringBuilder();
    for (int i = 0; i < value.length(); i++) {
      char c = value.charAt(i);
      boolean fullWidth = c >= '\uFF01' && c <= '\uFF5E';
      ascii.append(c == '\u2212' ? '-' : fullWidth ? (char) (c - '\uFF01' + '!') : c);
    }
    return ACCOUNTING_SIGN.matcher(ascii).replaceFirst("-$1$2");
  }

  private static @Nullable String number(String value, Notation notation) {
    String exact = notation.plain(value);
    if (isJsonNumber(exact)) {
      return exact;
    }
    String loose = notation.plain(withPlainSign(value));
    return loose.length() <= MAX_LOOSE_CHARACTERS && LOOSE_NUMBER.matcher(loose).matches()
        ? new BigDecimal(loose).toString()
        : null;
  }

  private static @Nullable String json(String value) {
    try {
      return Json.parse(value).text();
    } catch (InvalidRequestException _) {
      return null;
    }
  }
}
