package dev.cellar.bench.rig;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A table of results in Markdown, padded so that it reads well in a terminal too. */
public final class Table {
  private final List<List<String>> rows = new ArrayList<>();

  public Table(String... headings) {
    add(headings);
  }

  public void add(String... cells) {
    rows.add(List.of(cells));
  }

  /** Two significant digits at least, and no more decimals than that takes. */
  public static String number(double value) {
    return (value >= 9.95 || value == 0 ? "%,.0f" : value >= 0.995 ? "%.1f" : "%.2f")
        .formatted(value);
  }

  public static String ratio(double value) {
    return "%.2f".formatted(value);
  }

  @Override
  public String toString() {
    int[] widths = new int[rows.getFirst().size()];
    Arrays.setAll(
        widths,
        column -> rows.stream().mapToInt(row -> row.get(column).length()).max().orElseThrow());
    List<String> lines = new ArrayList<>();
    for (List<String> row : rows) {
      lines.add(line(widths, column -> ("%-" + widths[column] + "s").formatted(row.get(column))));
    }
    lines.add(1, line(widths, column -> "-".repeat(widths[column])));
    return "\n" + String.join("\n", lines) + "\n";
  }

  private static String line(int[] widths, IntFunction<String> cell) {
    return IntStream.range(0, widths.length)
        .mapToObj(cell)
        .collect(Collectors.joining(" | ", "| ", " |"));
  }
}
