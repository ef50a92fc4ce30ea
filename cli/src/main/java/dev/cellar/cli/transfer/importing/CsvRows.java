package dev.cellar.cli.transfer.importing;

import dev.cellar.cli.transfer.importing.CsvLayout.CsvRow;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.commons.csv.CSVException;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;

/** A table's file, cut into rows. */
record CsvRows(TextFile file, FileFormat format, CsvLayout layout) {
  /** A row whose end cannot be found. */
  static final class Broken extends IOException {
    final long line;

    Broken(long line, IOException cause) {
      super(
          cause instanceof CSVException
              ? "a quoted value is not closed, or text follows its closing quote; write a quote"
                  + " inside a quoted value twice, or pass --format tsv if quotes are plain text"
              : cause.getMessage(),
          cause);
      this.line = line;
    }
  }

  /** Finds the header, which is the line that names the keys. */
  static CsvRows locate(TextFile file, FileFormat format, String separators, List<String> keys)
      throws IOException {
    String head = file.head();
    boolean quoting = format != FileFormat.TSV;
    Optional<CsvLayout> found = CsvLayout.find(head, separators, quoting, keys);
    if (found.isPresent() && !keys.isEmpty()) {
      return new CsvRows(file, format, found.get());
    }
    CsvLayout likeliest =
        CsvLayout.find(head, separators, quoting, List.of())
            .orElseThrow(() -> file.refusal("there is no header"));
    String problem =
        keys.isEmpty()
            ? "--key must name the fields that tell the records apart"
            : "no header line has the --key " + String.join(",", keys);
    throw file.refusal(
        problem + "; line " + likeliest.headerLine() + " has " + likeliest.describeHeadings());
  }

  /** Gives every row below the header that is not blank. */
  void forEach(Consumer<CsvRow> sink) throws IOException {
    long first = layout.headerLine();
    long line = 1;
    Consumer<CsvRow> filtered =
        row -> {
          if (row.line() > first && !row.isBlank()) {
            sink.accept(row);
          }
        };
    try (TextFile.RecordReader guard = file.open();
        BufferedReader text = new BufferedReader(guard)) {
      while (line < first && text.readLine() != null) {
        line++;
      }
      if (format == FileFormat.MYSQL) {
        MySqlRows rows = new MySqlRows(text, layout.separator(), first);
        for (CsvRow row = rows.next(); row != null; row = rows.next()) {
          filtered.accept(row);
          line = rows.line();
          guard.recordStartsAt(line);
        }
        return;
      }
      CSVParser parser = CsvLayout.format(layout.separator(), format == FileFormat.CSV).parse(text);
      for (CSVRecord record : parser) {
        filtered.accept(new CsvRow(line, Arrays.asList(record.values())));
        line = first + parser.getCurrentLineNumber();
        guard.recordStartsAt(line);
      }
    } catch (CSVException | TextFile.EndlessRecord e) {
      throw new Broken(line, e);
    } catch (UncheckedIOException e) {
      if (e.getCause() instanceof CSVException || e.getCause() instanceof TextFile.EndlessRecord) {
        throw new Broken(line, e.getCause());
      }
      throw e;
    }
  }

  /** Whether the row repeats the header, as it does where files were joined. */
  boolean isHeader(CsvRow row) {
    List<String> headings = layout.headings();
    List<String> fields = row.fields();
    return fields.size() == headings.size()
        && CsvLayout.tidy(fields.getLast()).equals(headings.getLast())
        && fields.stream().map(CsvLayout::tidy).toList().equals(headings);
  }
}
