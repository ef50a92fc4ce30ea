package dev.cellar.cli.transfer.importing;

import dev.cellar.cli.CellOutput;
import dev.cellar.cli.transfer.importing.CsvLayout.CsvRow;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.apache.commons.csv.CSVException;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;
import org.jspecify.annotations.Nullable;

/** A table with a header. Each line becomes an object with a field for each column. */
final class CsvRecords implements Records {
  private static final Pattern TOTALS = Pattern.compile("(?i)(grand |sub)?totals?:?|sum:?");

  /**
   * What the user said about the table.
   *
   * @param separators the candidates
   * @param types by column name, or {@code *} for all that are not named
   */
  record Options(String separators, Map<String, FieldType> types, boolean decimalComma) {}

  private final TextFile file;
  private final CsvLayout layout;
  private final List<Integer> keyIndexes;
  private final String cellColumn;
  private final List<CsvColumn> columns;

  private long count;
  private boolean anyGood;
  private @Nullable CsvRow first;
  private @Nullable CsvRow last;

  CsvRecords(TextFile file, List<String> keys, String cellColumn, Options options)
      throws IOException {
    this.file = file;
    this.layout = locate(file, keys, options.separators());
    this.keyIndexes = keys.stream().map(key -> indexOf(file, layout, "--key", key)).toList();
    this.cellColumn = cellColumn;
    this.columns = columns(file, layout, options);
  }

  @Override
  public Survey survey(Runnable progress) throws IOException {
    forEachRow(row -> {
      progress.run();
      count++;
      first = first == null ? row : first;
      if (problem(row).isEmpty()) {
        anyGood = true;
        last = row;
        for (int i = 0; i < columns.size(); i++) {
          columns.get(i).observe(row.line(), row.field(i));
        }
      }
    });
    if (first != null && !anyGood) {
      throw file.unusable(first.line(), problem(first).orElseThrow());
    }
    List<String> remarks = new ArrayList<>();
    if (file.head().lines().limit(layout.headerLine() - 1).anyMatch(line -> !line.isBlank())) {
      remarks.add("the header is on line " + layout.headerLine() + "; what is above it is skipped");
    }
    columns.forEach(column -> column.remark().ifPresent(remarks::add));
    if (last != null && TOTALS.matcher(last.field(0)).matches()) {
      remarks.add("line " + last.line() + " looks like a row of totals, and is taken as a record");
    }
    return new Survey(count, remarks);
  }

  @Override
  public void read(Consumer<ParsedRecord> sink) throws IOException {
    forEachRow(row -> sink.accept(entry(row)));
  }

  private ParsedRecord entry(CsvRow row) {
    Optional<String> problem = problem(row);
    if (problem.isPresent()) {
      return new ParsedRecord.Bad(row.line(), problem.get());
    }
    StringBuilder body = new StringBuilder(512);
    for (int i = 0; i < columns.size(); i++) {
      CsvColumn column = columns.get(i);
      if (!column.isPadding()
          && !column.appendField(body.append(body.isEmpty() ? '{' : ','), row.field(i))) {
        return new ParsedRecord.Bad(row.line(), column.mismatch(row.field(i)));
      }
    }
    String key = ParsedRecord.rowKey(keyIndexes.stream().map(row::field).toList());
    return ParsedRecord.of(row.line(), key, cellColumn, body.append('}').toString());
  }

  /** Why the row is left out. Such a row has no say in the columns' types. */
  private Optional<String> problem(CsvRow row) {
    if (!layout.fits(row.fields())) {
      return Optional.of(
          "the header has " + columns.size() + " fields and this record " + row.fields().size());
    }
    for (int index : keyIndexes) {
      if (row.field(index).isEmpty()) {
        return Optional.of(
            "the key field " + CellOutput.quote(layout.headings().get(index)) + " is empty");
      }
    }
    for (int i = 0; i < columns.size(); i++) {
      Optional<String> problem = columns.get(i).problem(row.field(i));
      if (problem.isPresent()) {
        return problem;
      }
    }
    return Optional.empty();
  }

  /** Gives every record but blank ones and the header, which joined files repeat. */
  private void forEachRow(Consumer<CsvRow> sink) throws IOException {
    long line = 1;
    try (TextFile.RecordReader guard = file.open();
        BufferedReader text = new BufferedReader(guard)) {
      while (line < layout.headerLine() && text.readLine() != null) {
        line++;
      }
      CSVParser parser = CsvLayout.format(layout.separator()).parse(text);
      for (CSVRecord record : parser) {
        List<String> fields = Arrays.asList(record.values());
        if (!fields.stream().allMatch(String::isBlank) && !isHeader(fields)) {
          sink.accept(new CsvRow(line, fields));
        }
        line = layout.headerLine() + parser.getCurrentLineNumber();
        guard.recordStartsAt(line);
      }
    } catch (UncheckedIOException e) {
      if (e.getCause() instanceof CSVException) {
        throw file.refusal(
            line,
            "a quoted value is not closed, or text follows its closing quote; write a quote inside"
                + " a quoted value twice");
      }
      throw e;
    }
  }

  private boolean isHeader(List<String> fields) {
    List<String> headings = layout.headings();
    return fields.size() == headings.size()
        && CsvLayout.tidy(fields.getLast()).equals(headings.getLast())
        && fields.stream().map(CsvLayout::tidy).toList().equals(headings);
  }

  private static CsvLayout locate(TextFile file, List<String> keys, String separators)
      throws IOException {
    String head = file.head();
    Optional<CsvLayout> found = CsvLayout.find(head, separators, keys);
    if (found.isPresent() && !keys.isEmpty()) {
      return found.get();
    }
    CsvLayout likeliest =
        CsvLayout.find(head, separators, List.of())
            .orElseThrow(() -> file.refusal("there is no header"));
    String problem =
        keys.isEmpty()
            ? "--key must name the fields that tell the records apart"
            : "no header line has the --key " + String.join(",", keys);
    throw file.refusal(
        problem + "; line " + likeliest.headerLine() + " has " + likeliest.describeHeadings());
  }

  private static int indexOf(TextFile file, CsvLayout layout, String option, String name) {
    List<Integer> matches = CsvLayout.matches(layout.headings(), name);
    if (matches.size() != 1) {
      throw file.refusal(
          "%s %s fits %s of the header: %s"
              .formatted(
                  option,
                  name,
                  matches.isEmpty() ? "no field" : "several fields",
                  layout.describeHeadings()));
    }
    return matches.getFirst();
  }

  private static List<CsvColumn> columns(TextFile file, CsvLayout layout, Options options) {
    List<String> headings = layout.headings();
    @Nullable FieldType[] types = new FieldType[headings.size()];
    Arrays.fill(types, options.types().get("*"));
    options
        .types()
        .forEach((name, type) -> {
          if (!name.equals("*")) {
            types[indexOf(file, layout, "--type", name)] = type;
          }
        });
    List<CsvColumn> columns = new ArrayList<>();
    Set<String> names = new HashSet<>();
    for (String heading : headings) {
      int index = columns.size();
      String name = heading.isEmpty() ? "column " + (index + 1) : heading;
      if (!names.add(name)) {
        throw file.refusal(
            layout.headerLine(),
            "two columns are named " + CellOutput.quote(name) + "; rename one");
      }
      columns.add(new CsvColumn(heading, name, types[index], options.decimalComma()));
    }
    return columns;
  }
}
