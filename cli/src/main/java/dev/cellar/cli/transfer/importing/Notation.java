package dev.cellar.cli.transfer.importing;

import dev.cellar.cli.CommandException;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A way to write numbers. */
enum Notation {
  PLAIN("", '.', ""),
  DECIMAL_COMMA("--decimal-comma", ',', ""),
  COMMAS("--thousands ,", '.', ","),
  POINTS("--thousands .", ',', "."),
  SPACES("--thousands space", '.', " \u00A0\u2009\u202F"),
  SPACES_AND_COMMA("--thousands space --decimal-comma", ',', " \u00A0\u2009\u202F"),
  APOSTROPHES("--thousands \"'\"", '.', "'\u2019"),
  APOSTROPHES_AND_COMMA("--thousands \"'\" --decimal-comma", ',', "'\u2019");

  /** What selects it on the command line. */
  final String option;

  final char decimalMark;
  private final String groupMarks;
  private final Pattern groupMark;

  /** Groups of three, which in India follow groups of two. */
  private final Pattern grouped;

  Notation(String option, char decimalMark, String groupMarks) {
    this.option = option;
    this.decimalMark = decimalMark;
    this.groupMarks = groupMarks;
    String mark = groupMarks.isEmpty() ? "(?!)" : "[" + groupMarks + "]";
    String indian = groupMarks.equals(",") ? "|[1-9][0-9]?(,[0-9]{2}){1,9},[0-9]{3}" : "";
    this.groupMark = Pattern.compile(mark);
    this.grouped =
        Pattern.compile(
            "[-+]?([1-9][0-9]{0,2}(%s[0-9]{3}){1,20}%s)([%s][0-9]++)?"
                .formatted(mark, indian, decimalMark));
  }

  static Notation of(boolean decimalComma, @Nullable String thousands) {
    return switch (thousands) {
      case null -> decimalComma ? DECIMAL_COMMA : PLAIN;
      case "," -> {
        if (decimalComma) {
          throw new CommandException("a comma cannot be both --thousands and --decimal-comma");
        }
        yield COMMAS;
      }
      case "." -> POINTS;
      case "space", " " -> decimalComma ? SPACES_AND_COMMA : SPACES;
      case "'" -> decimalComma ? APOSTROPHES_AND_COMMA : APOSTROPHES;
      default ->
          throw new CommandException(
              "--thousands takes a comma, a point, an apostrophe or the word space");
    };
  }

  /** The value with JSON's marks. A mark that is out of place still spoils the number. */
  String plain(String value) {
    String digits =
        !groupMarks.isEmpty() && grouped.matcher(value).matches()
            ? groupMark.matcher(value).replaceAll("")
            : value;
    return decimalMark == ',' ? digits.replace('.', '_').replace(',', '.') : digits;
  }
}
