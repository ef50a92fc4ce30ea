package dev.cellar.cli.transfer.importing;

import dev.cellar.cli.transfer.JsonParts;
import dev.cellar.client.InvalidRequestException;
import dev.cellar.client.Json;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/** JSON objects, one after another or in an array, in any layout of lines. */
final class JsonRecords implements Records {
  /**
   * What the user said about the file.
   *
   * @param path the member that holds the records, or empty
   * @param partial whether an export may lack its end
   */
  record Options(@Nullable FileFormat format, String path, boolean partial) {}

  private final TextFile file;
  private final List<String> keys;
  private final @Nullable String column;
  private final Options options;

  private Findings findings;
  private boolean byLines;

  JsonRecords(TextFile file, List<String> keys, @Nullable String column, Options options) {
    this.file = file;
    this.keys = keys;
    this.column = column;
    this.options = options;
    this.findings = new Findings();
  }

  @Override
  public Survey survey(Runnable progress) throws IOException {
    try {
      scan((record, line) -> {
        progress.run();
        findings.observe(record, line);
      });
    } catch (TextFile.EndlessRecord e) {
      throw file.refusal(e.line, e.getMessage() + wrapperAdvice());
    }
    List<String> remarks = new ArrayList<>();
    if (findings.typedLine != 0 && findings.format == null) {
      throw file.refusal(
          findings.typedLine,
          "values are wrapped in MongoDB's types; pass --format mongodb for plain values, or"
              + " --format json to keep the wrappers");
    }
    ParsedRecord.Bad bad = findings.firstBad;
    if (bad != null && !findings.anyGood) {
      throw file.unusable(bad.line(), bad.reason() + wrapperAdvice());
    }
    if (findings.format != options.format()) {
      remarks.add(
          (findings.format == FileFormat.MONGODB ? "MongoDB" : "DynamoDB")
              + "'s typed values are stored as plain ones");
    }
    if (keys.isEmpty()) {
      Optional<String> cut = findings.export.cut(findings.count);
      if (cut.isPresent() && !options.partial()) {
        throw file.refusal(cut.get() + "; --partial takes it as it is");
      }
      findings.export.remark().ifPresent(remarks::add);
    } else if (findings.count == 1 && !wrapperAdvice().isEmpty()) {
      remarks.add("the whole file is one record" + wrapperAdvice());
    }
    return new Survey(findings.count, remarks);
  }

  /** The parser finds the records. Only a file that it rejects can be JSON Lines with bad lines. */
  private void scan(ObjLongConsumer<String> sink) throws IOException {
    if (options.format() != FileFormat.JSONL || !options.path().isEmpty()) {
      try {
        byLines = JsonValues.forEach(file, options.path(), sink);
        return;
      } catch (JsonValues.Malformed e) {
        if (!options.path().isEmpty() || file.head().stripLeading().startsWith("[")) {
          throw file.refusal(e.line, String.valueOf(e.getMessage()));
        }
        if (JsonLines.hasPieces(file)) {
          throw file.refusal(
              e.line,
              e.getMessage() + "; if each line is a record of its own, pass --format jsonl");
        }
      }
    }
    byLines = true;
    findings = new Findings();
    JsonLines.forEach(file, sink);
  }

  @Override
  public void read(Consumer<ParsedRecord> sink) throws IOException {
    FileFormat format = findings.format;
    if (byLines) { // Finding the ends of lines is much cheaper than parsing.
      JsonLines.forEach(file, (record, line) -> sink.accept(entry(line, record, format)));
    } else {
      JsonValues.forEach(
          file,
          options.path(),
          (record, line) -> sink.accept(entry(line, JsonParts.compact(record), format)));
    }
  }

  @Override
  public Optional<ExportSurvey> export() {
    return keys.isEmpty() ? Optional.of(findings.export) : Optional.empty();
  }

  private ParsedRecord entry(long line, String record, @Nullable FileFormat format) {
    String plain = record;
    if (format == FileFormat.MONGODB || format == FileFormat.DYNAMODB) {
      try {
        String valid = Json.parse(record).text();
        plain =
            format == FileFormat.MONGODB ? TypedJson.fromMongo(valid) : TypedJson.fromDynamo(valid);
      } catch (InvalidRequestException | IllegalArgumentException e) {
        return new ParsedRecord.Bad(line, String.valueOf(e.getMessage()));
      }
    }
    return JsonCells.entry(line, plain, keys, column);
  }

  private String wrapperAdvice() throws IOException {
    return options.path().isEmpty()
        ? JsonValues.firstArray(file.head())
            .map(path -> "; if its array holds the records, pass --records " + path)
            .orElse("")
        : "";
  }

  /** What the first reading has seen so far. */
  private final class Findings {
    final ExportSurvey export = new ExportSurvey();
    long count;
    boolean anyGood;
    ParsedRecord.@Nullable Bad firstBad;

    /** The user's, or else the only one in which the records have their keys. */
    @Nullable FileFormat format = options.format();

    /** The first line that can be read both with MongoDB's wrappers and without, or 0. */
    long typedLine;

    void observe(String record, long line) {
      count++;
      if (format == null && !keys.isEmpty()) {
        if (TypedJson.mayBeMongo(record)) {
          consider(FileFormat.MONGODB, record, line);
        } else if (!anyGood && TypedJson.mayBeDynamo(record)) {
          consider(FileFormat.DYNAMODB, record, line);
        }
      }
      if (anyGood && !keys.isEmpty()) {
        return;
      }
      switch (entry(line, record, format)) {
        case ParsedRecord.Good cell -> {
          anyGood = true;
          export.observe(cell);
        }
        case ParsedRecord.Bad bad -> firstBad = firstBad == null ? bad : firstBad;
      }
    }

    private void consider(FileFormat typed, String record, long line) {
      if (entry(line, record, typed) instanceof ParsedRecord.Good) {
        if (entry(line, record, FileFormat.JSON) instanceof ParsedRecord.Bad) {
          format = typed;
        } else if (typedLine == 0 && typed == FileFormat.MONGODB) {
          typedLine = line;
        }
      }
    }
  }
}
