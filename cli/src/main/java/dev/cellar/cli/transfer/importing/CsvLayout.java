package dev.cellar.cli.transfer.importing;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.text.Normalizer;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;

/**
 * Where a table starts and how it is cut. The key fields give it away: the header is the line that
 * names them all.
 *
 * @param usualWidth how many fields most lines below the header have
 */
record CsvLayout(char separator, long headerLine, List<String> headings, int usualWidth) {
  static final String SEPARATORS = ",;\t|";
  private static final int SAMPLE_RECORDS = 200;

  /** One record of the file, and the line that it starts on. */
  record CsvRow(long line, List<String> fields) {
    /** SQL's NULL. No decoder gives half a surrogate pair, so no text is mistaken for it. */
    static final String NULL = "\uD800";

    String field(int index) {
      return index < fields.size() ? fields.get(index) : "";
    }

    boolean isBlank() {
      for (String field : fields) {
        if (!field.isBlank()) {
          return false;
        }
      }
      return true;
    }

    int filled() {
      return (int) fields.stream().filter(field -> !field.isBlank()).count();
    }
  }

  static CSVFormat format(char separator, boolean quoting) {
    return CSVFormat.RFC4180
        .builder()
        .setDelimiter(separator)
        .setQuote(quoting ? Character.valueOf('"') : null)
        .setIgnoreSurroundingSpaces(true)
        .get();
  }

  /**
   * Finds the first line that names the keys and is as wide as the table, which passes over a title
   * that happens to name them. With no keys, that is the likeliest header.
   */
  static Optional<CsvLayout> find(
      String head, String separators, boolean quoting, List<String> keys) throws IOException {
    CsvLayout best = null;
    int bestWidth = 0;
    for (int s = 0; s < separators.length(); s++) {
      char separator = separators.charAt(s);
      List<CsvRow> rows = sample(head, format(separator, quoting));
      int tableWidth = commonest(rows, CsvRow::filled);
      for (int i = 0; i < rows.size(); i++) {
        CsvRow row = rows.get(i);
        int width = Math.min(row.filled(), tableWidth);
        if (width <= bestWidth) {
          continue;
        }
        List<String> headings = row.fields().stream().map(CsvLayout::tidy).toList();
        if (keys.stream().noneMatch(key -> matches(headings, key).isEmpty())) {
          int usualWidth = commonest(rows.subList(i + 1, rows.size()), r -> r.fields().size());
          best = new CsvLayout(separator, row.line(), headings, usualWidth);
          bestWidth = width;
        }
      }
    }
    return Optional.ofNullable(best);
  }

  /** The columns that a name means: those spelled so, else those that differ in case or spacing. */
  static List<Integer> matches(List<String> headings, String name) {
    List<Integer> exact =
        IntStream.range(0, headings.size())
            .filter(i -> headings.get(i).equals(name))
            .boxed()
            .toList();
    String folded = fold(name);
    return !exact.isEmpty()
        ? exact
        : IntStream.range(0, headings.size())
            .filter(i -> !folded.isEmpty() && fold(headings.get(i)).equals(folded))
            .boxed()
            .toList();
  }

  /** Drops the spaces and invisible marks around a name. */
  static String tidy(String heading) {
    return heading.replace('\u00A0', ' ').replace("\uFEFF", "").strip();
  }

  /**
   * Whether a record lines up with the header. Empty fields at the end are forgiven only where most
   * lines have them; on one line alone they betray a separator inside an unquoted value.
   */
  boolean fits(List<String> fields) {
    int width = fields.size();
    if (width == headings.size()) {
      return true;
    }
    List<String> surplus =
        width > headings.size()
            ? fields.subList(headings.size(), width)
            : headings.subList(width, headings.size());
    return width == usualWidth && surplus.stream().allMatch(String::isEmpty);
  }

  String describeHeadings() {
    return headings.stream().limit(40).map(CsvColumn::shortened).collect(joining(", "));
  }

  private static String fold(String name) {
    return Normalizer.normalize(name, Normalizer.Form.NFKC)
        .toLowerCase(Locale.ROOT)
        .replaceAll("[\\s_-]", "");
  }

  /** The first records that are not blank. Quotes are forgiven, as a title may hold any text. */
  private static List<CsvRow> sample(String head, CSVFormat format) throws IOException {
    CSVFormat lenient = format.builder().setTrailingData(true).setLenientEof(true).get();
    List<CsvRow> rows = new ArrayList<>();
    try (CSVParser parser = CSVParser.parse(head, lenient)) {
      long line = 1;
      for (CSVRecord record : parser) {
        CsvRow row = new CsvRow(line, record.toList());
        if (row.filled() > 0 && rows.add(row) && rows.size() == SAMPLE_RECORDS) {
          break;
        }
        line = parser.getCurrentLineNumber() + 1;
      }
    }
    return rows;
  }

  /** The commonest value, and the largest of those that tie. */
  private static int commonest(List<CsvRow> rows, ToIntFunction<CsvRow> measure) {
    return rows.stream()
        .collect(groupingBy(measure::applyAsInt, TreeMap::new, counting()))
        .descendingMap()
        .entrySet()
        .stream()
        .max(Map.Entry.comparingByValue())
        .map(Map.Entry::getKey)
        .orElse(0);
  }
}
