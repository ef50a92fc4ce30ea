package dev.cellar.cli;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Aligned columns for people. A long table is printed as it grows, a block of rows at a time. */
public final class TextTable {
  private static final int BLOCK_ROWS = 1000;

  /** One very long value sticks out, and does not push every other row aside. */
  private static final int MAX_WIDTH = 60;

  private final Terminal terminal;
  private final int[] widths;
  private final List<List<String>> rows = new ArrayList<>();

  TextTable(Terminal terminal, String... headings) {
    this.terminal = terminal;
    this.widths = new int[headings.length];
    row((Object[]) headings);
  }

  /** Adds a row with a value for each heading. Null or empty shows as a dash. */
  public TextTable row(@Nullable Object... values) {
    rows.add(
        Arrays.stream(values)
            .map(value ->
                value == null || value.equals("") ? "-" : Terminal.escape(value.toString()))
            .toList());
    if (rows.size() == BLOCK_ROWS) {
      print();
    }
    return this;
  }

  /** Prints the rows that are not printed yet. */
  public void print() {
    for (List<String> row : rows) {
      for (int i = 0; i < widths.length; i++) {
        widths[i] = Math.max(widths[i], Math.min(MAX_WIDTH, width(row.get(i))));
      }
    }
    for (List<String> row : rows) {
      StringBuilder line = new StringBuilder();
      for (int i = 0; i < widths.length - 1; i++) {
        line.append(row.get(i)).repeat(' ', 2 + Math.max(0, widths[i] - width(row.get(i))));
      }
      terminal.print(line.append(row.getLast()).toString());
    }
    rows.clear();
  }

  private static int width(String text) {
    return text.codePointCount(0, text.length());
  }
}
