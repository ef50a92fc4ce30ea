package dev.cellar.cli.transfer.importing;

import dev.cellar.cli.transfer.importing.CsvLayout.CsvRow;
import java.io.IOException;
import java.io.Reader;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.csv.CSVException;
import org.jspecify.annotations.Nullable;

/**
 * Cuts what {@code SELECT INTO OUTFILE} and {@code mysql --batch} write. Commons CSV's dialect for
 * it takes the text {@code \\N} for NULL, and does not know {@code \0}.
 */
final class MySqlRows {
  private static final String ESCAPES = "0bnrtZ";
  private static final String ESCAPED = "\0\b\n\r\t\u001A";

  private final Reader text;
  private final char separator;
  private final long firstLine;
  private final char[] buffer = new char[8192];
  private int at;
  private int end;
  private long line;

  /** A dump leaves a carriage return as it is, so only the header shows whether it ends lines. */
  private boolean windowsLineEnds;

  MySqlRows(Reader text, char separator, long firstLine) {
    this.text = text;
    this.separator = separator;
    this.firstLine = firstLine;
    this.line = firstLine;
  }

  /** Whether MySQL would write a backslash before this character. */
  static boolean isEscape(char next) {
    return "0nt\\".indexOf(next) >= 0;
  }

  /** The line that the next row starts on. */
  long line() {
    return line;
  }

  @Nullable CsvRow next() throws IOException {
    if (peek() < 0) {
      return null;
    }
    long start = line;
    List<String> fields = new ArrayList<>();
    do {
      fields.add(field());
    } while (read() == separator);
    return new CsvRow(start, fields);
  }

  /** Dumps with another separator than the tab are mostly {@code ENCLOSED BY '"'}. */
  private String field() throws IOException {
    StringBuilder field = new StringBuilder();
    boolean enclosed = separator != '\t' && peek() == '"' && read() > 0;
    boolean isNull = false;
    while (peek() >= 0 && (enclosed || (peek() != separator && peek() != '\n'))) {
      int next = read();
      if (next == '\\' && peek() >= 0) {
        next = read();
        int escape = ESCAPES.indexOf(next);
        field.append(escape >= 0 ? ESCAPED.charAt(escape) : (char) next);
        isNull |= next == 'N' && field.length() == 1;
      } else if (enclosed && next == '"') {
        enclosed = peek() == '"';
        if (enclosed) {
          field.append((char) read());
        }
      } else if (enclosed || next != '\r' || !endsLine()) {
        field.append((char) next);
      }
    }
    if (enclosed) {
      throw new CSVException("a quoted value is not closed");
    }
    return isNull && field.length() == 1 ? CsvRow.NULL : field.toString();
  }

  /** Whether the carriage return that was just read belongs to the end of its line. */
  private boolean endsLine() throws IOException {
    windowsLineEnds |= line == firstLine && peek() == '\n';
    return windowsLineEnds && peek() == '\n';
  }

  private int peek() throws IOException {
    if (at == end) {
      at = 0;
      end = Math.max(0, text.read(buffer));
    }
    return at < end ? buffer[at] : -1;
  }

  private int read() throws IOException {
    int next = peek();
    at += next < 0 ? 0 : 1;
    line += next == '\n' ? 1 : 0;
    return next;
  }
}
