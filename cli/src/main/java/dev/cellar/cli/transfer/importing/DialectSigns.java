package dev.cellar.cli.transfer.importing;

import dev.cellar.cli.transfer.importing.CsvLayout.CsvRow;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Looks for signs that a table's quotes or backslashes do not mean what they do in CSV. */
final class DialectSigns {
  private final boolean tabs;
  private @Nullable Sighting swallowed;
  private @Nullable Sighting sqlNull;
  private @Nullable Sighting escape;
  private boolean plainBackslash;
  private boolean doubledQuotes;

  DialectSigns(char separator) {
    tabs = separator == '\t';
  }

  void observe(CsvRow row) {
    for (String value : row.fields()) {
      if (value.equals("\\N")) {
        sqlNull = sqlNull == null ? new Sighting(row.line(), value) : sqlNull;
      } else if (tabs) {
        observeBetweenTabs(row.line(), value);
      }
    }
  }

  private void observeBetweenTabs(long line, String value) {
    if (swallowed == null
        && value.contains("\t")
        && (value.contains("\n") || value.contains("\r"))) {
      swallowed = new Sighting(line, value);
    }
    doubledQuotes |=
        value.length() > 2
            && value.startsWith("\"")
            && value.endsWith("\"")
            && value.contains("\"\"");
    for (int at = value.indexOf('\\'); at >= 0; at = value.indexOf('\\', at + 2)) {
      // At the end of a value, it escapes a tab or a line break.
      plainBackslash |= at + 1 < value.length() && !MySqlRows.isEscape(value.charAt(at + 1));
      escape = escape == null ? new Sighting(line, value) : escape;
    }
  }

  /** Whether a value, read with its quotes, looks as a CSV writer would have quoted it. */
  boolean doubledQuotes() {
    return doubledQuotes;
  }

  /** The file's two readings, if it has them. {@code plain} is the format it was read in. */
  Optional<String> doubt(FileFormat plain) {
    if (swallowed != null) {
      return Optional.of(
          "line "
              + swallowed.line()
              + " has a quote that takes in tabs and further lines; pass --format tsv if those are"
              + " records of their own, or --format csv if they are one value");
    }
    Sighting sign = sqlNull != null ? sqlNull : plainBackslash ? null : escape;
    return Optional.ofNullable(sign)
        .map(it ->
            it
                + "; pass --format mysql if \\N is NULL and a backslash escapes, or --format "
                + plain.name().toLowerCase(Locale.ROOT)
                + " if they are plain text");
  }
}
