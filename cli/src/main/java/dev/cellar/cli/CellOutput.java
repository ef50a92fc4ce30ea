package dev.cellar.cli;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import dev.cellar.client.Cell;
import dev.cellar.client.Change;
import dev.cellar.client.Json;
import java.util.Iterator;
import java.util.Locale;
import java.util.function.Function;

/** Cells and changes as the commands print them. */
public final class CellOutput {
  private static final int PREVIEW_CHARACTERS = 80;
  private static final int BLOCK_CHARACTERS = 1 << 16;

  private CellOutput() {}

  /** A JSON string literal. */
  public static String quote(String text) {
    StringBuilder quoted = new StringBuilder("\"");
    JsonStringEncoder.getInstance().quoteAsString(text, quoted);
    return quoted.append('"').toString();
  }

  /** One line of an export. */
  public static String exportLine(String row, String column, long version, Json body) {
    return start(row, column, version) + ",\"body\":" + oneLine(body) + "}";
  }

  /** A cell in the shape that the HTTP API lists it. */
  public static String jsonLine(Cell cell) {
    return start(cell.row(), cell.column(), cell.version())
        + (",\"position\":" + cell.position())
        + (",\"time\":\"" + cell.time() + '"')
        + (cell.expires() == null ? "" : ",\"expires\":\"" + cell.expires() + '"')
        + (cell.deleted() ? ",\"deleted\":true}" : ",\"body\":" + oneLine(cell.body()) + "}");
  }

  /** Prints JSON Lines in blocks, since a write for each line would cost more than the line. */
  public static final class Lines {
    private final Terminal terminal;
    private final StringBuilder block = new StringBuilder();

    public Lines(Terminal terminal) {
      this.terminal = terminal;
    }

    public void add(String line) {
      if (block.append(line).append('\n').length() >= BLOCK_CHARACTERS) {
        flush();
      }
    }

    public void flush() {
      if (!block.isEmpty()) {
        terminal.printJson(block.toString());
        block.setLength(0);
      }
    }
  }

  public static void printLines(
      Iterator<Cell> cells, Function<Cell, String> line, Terminal terminal) {
    Lines lines = new Lines(terminal);
    cells.forEachRemaining(cell -> lines.add(line.apply(cell)));
    lines.flush();
  }

  /** Prints whole cells as JSON Lines, or a table with the start of each body. */
  public static void print(Iterator<Cell> cells, boolean json, Terminal terminal) {
    if (json) {
      printLines(cells, CellOutput::jsonLine, terminal);
    } else {
      var table = terminal.table("ROW", "COLUMN", "VERSION", "BODY");
      cells.forEachRemaining(c -> table.row(c.row(), c.column(), c.version(), preview(c)));
      table.print();
    }
  }

  /** The start of a body, for a table. */
  public static String preview(Cell cell) {
    return preview(cell.deleted() ? "(deleted)" : oneLine(cell.body()));
  }

  public static String preview(String body) {
    return body.codePointCount(0, body.length()) <= PREVIEW_CHARACTERS
        ? body
        : body.substring(0, body.offsetByCodePoints(0, PREVIEW_CHARACTERS - 3)) + "...";
  }

  private static String start(String row, String column, long version) {
    return "{\"row\":" + quote(row) + ",\"column\":" + quote(column) + ",\"version\":" + version;
  }

  /** In JSON, a raw line break can only stand between tokens, where it means nothing. */
  private static String oneLine(Json body) {
    return body.text().replace("\r", "").replace("\n", "").strip();
  }

  /** A change or a queue's message, in the shape of the HTTP API. */
  public static String jsonLine(Change change) {
    String head =
        ("{\"id\":" + quote(change.id()))
            + (change.attempt() == 0 ? "" : ",\"attempt\":" + change.attempt())
            + (change.error() == null ? "" : ",\"error\":" + quote(change.error()));
    if (!change.column().isEmpty()) { // A queue's message has no column.
      String cell = jsonLine(cell(change));
      Json previous = change.previous();
      return head
          + (",\"op\":\"" + change.op().name().toLowerCase(Locale.ROOT) + "\",")
          + cell.substring(1, cell.length() - 1)
          + (previous == null ? "" : ",\"previous\":" + oneLine(previous))
          + (change.previousUnavailable() ? ",\"previousUnavailable\":true}" : "}");
    }
    return head
        + (",\"key\":" + (change.row().isEmpty() ? "null" : quote(change.row())))
        + (",\"position\":" + change.position())
        + (",\"time\":\"" + change.time() + '"')
        + (",\"body\":" + oneLine(change.body()) + "}");
  }

  public static String preview(Change change) {
    return preview(cell(change));
  }

  private static Cell cell(Change change) {
    return new Cell(
        change.row(),
        change.column(),
        change.version(),
        change.position(),
        change.body(),
        change.deleted(),
        change.expires(),
        change.time());
  }
}
