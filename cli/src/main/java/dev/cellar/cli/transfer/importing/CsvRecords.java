package dev.cellar.cli.transfer.importing;

import dev.cellar.cli.CellOutput;
import dev.cellar.cli.transfer.importing.CsvLayout.CsvRow;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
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
  record Options(
      @Nullable FileFormat format,
      String separators,
      Map<String, FieldType> types,
      Notation notation) {}

  private final TextFile file;
  private final List<String> keys;
  private final String cellColumn;
  private final Options options;
  private Reading reading;

  CsvRecords(TextFile file, List<String> keys, String cellColumn, Options options)
      throws IOException {
    this.file = file;
    this.keys = keys;
    this.cellColumn = cellColumn;
    this.options = options;
    FileFormat format = Objects.requireNonNullElse(options.format(), FileFormat.CSV);
    this.reading = new Reading(CsvRows.locate(file, format, options.separators(), keys));
  }

  @Override
  public Survey survey(Runnable progress) throws IOException {
    List<String> remarks = new ArrayList<>();
    try {
      reading.survey(progress);
    } catch (CsvRows.Broken broken) {
      reading =
          withoutQuoting(progress)
              .orElseThrow(() -> file.refusal(broken.line, String.valueOf(broken.getMessage())));
      remarks.add(
          "the quote on line "
              + broken.line
              + " encloses no value, so all quotes are kept as text");
    }
    reading.requireOneMeaning();
    long headerLine = reading.layout.headerLine();
    if (file.head().lines().limit(headerLine - 1).anyMatch(line -> !line.isBlank())) {
      remarks.add("the header is on line " + headerLine + "; what is above it is skipped");
    }
    reading.columns.forEach(column -> column.remark().ifPresent(remarks::add));
    reading.totals().ifPresent(totals -> remarks.add(totals + ", and is taken as a record"));
    return new Survey(reading.count, remarks);
  }

  /** Between tabs, quotes are often plain text. That reading must fit every line. */
  private Optional<Reading> withoutQuoting(Runnable progress) throws IOException {
    if (options.format() != null
        || reading.layout.separator() != '\t'
        || CsvLayout.find(file.head(), "\t", false, keys).isEmpty()) {
      return Optional.empty();
    }
    Reading plain = new Reading(CsvRows.locate(file, FileFormat.TSV, "\t", keys));
    try {
      plain.survey(progress);
    } catch (CsvRows.Broken _) {
      return Optional.empty();
    }
    return plain.allFit && !plain.signs.doubledQuotes() ? Optional.of(plain) : Optional.empty();
  }

  @Override
  public List<String> agreeWith(Map<String, FieldType> stored) {
    List<String> remarks = new ArrayList<>();
    for (CsvColumn column : reading.columns) {
      FieldType type = stored.get(column.name());
      if (type == null) {
        List<String> fields = List.copyOf(stored.keySet());
        CsvLayout.matches(fields, column.name()).stream()
            .map(fields::get)
            .filter(field -> !reading.layout.headings().contains(field))
            .forEach(field ->
                remarks.add(
                    CellOutput.quote(column.name())
                        + " becomes a new field, beside the datastore's "
                        + CellOutput.quote(field)));
        continue;
      }
      FieldType own = column.type();
      Optional<String> conflict = column.agreeWith(type);
      if (conflict.isPresent()) {
        throw file.refusal(conflict.get());
      }
      if (column.type() != own) {
        column.remark().ifPresent(remarks::add);
      }
    }
    return remarks;
  }

  @Override
  public void read(Consumer<ParsedRecord> sink) throws IOException {
    reading.rows.forEach(row -> sink.accept(reading.entry(row)));
  }

  /** The table as one format cuts it. */
  private final class Reading {
    final CsvRows rows;
    final CsvLayout layout;
    final List<Integer> keyIndexes;
    final List<CsvColumn> columns;
    final DialectSigns signs;

    long count;
    boolean allFit = true;
    @Nullable CsvRow first;
    @Nullable CsvRow lastGood;

    Reading(CsvRows rows) {
      this.rows = rows;
      this.layout = rows.layout();
      this.keyIndexes = keys.stream().map(key -> indexOf(file, layout, "--key", key)).toList();
      this.columns = columns(file, layout, options);
      this.signs = new DialectSigns(layout.separator());
    }

    void survey(Runnable progress) throws IOException {
      rows.forEach(row -> {
        progress.run();
        count++;
        if (rows.isHeader(row)) {
          return;
        }
        first = first == null ? row : first;
        allFit &= layout.fits(row.fields());
        signs.observe(row);
        if (problem(row).isEmpty()) {
          lastGood = row;
          for (int i = 0; i < columns.size(); i++) {
            columns.get(i).observe(row.line(), row.field(i));
          }
        }
      });
    }

    /** Refuses a table that has no reading, or several. */
    void requireOneMeaning() {
      if (options.format() == null) {
        refuseIf(signs.doubt(rows.format()));
      }
      if (first != null && lastGood == null) {
        throw file.unusable(first.line(), problem(first).orElseThrow());
      }
      CsvColumn labels = columns.getFirst();
      if (labels.hasOneStray()) {
        refuseIf(
            totals()
                .map(it ->
                    it
                        + "; delete it, or store it with "
                        + CsvColumn.typeOption(labels.name(), FieldType.TEXT)));
      }
      Set<Character> marks = new HashSet<>();
      columns.forEach(column -> column.decimalMark().ifPresent(marks::add));
      columns.forEach(column -> refuseIf(column.doubt(marks, layout.separator() == ',')));
    }

    private void refuseIf(Optional<String> doubt) {
      if (doubt.isPresent()) {
        throw file.refusal(doubt.get());
      }
    }

    Optional<String> totals() {
      return Optional.ofNullable(lastGood)
          .filter(row -> TOTALS.matcher(row.field(0)).matches())
          .map(row -> "line " + row.line() + " looks like a row of totals");
    }

    ParsedRecord entry(CsvRow row) {
      if (rows.isHeader(row)) {
        return new ParsedRecord.Bad(row.line(), "repeats the header", ImportOutcome.HEADER);
      }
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
        if (row.field(index).isEmpty() || row.field(index).equals(CsvRow.NULL)) {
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
      columns.add(new CsvColumn(heading, name, types[index], options.notation()));
    }
    return columns;
  }
}
