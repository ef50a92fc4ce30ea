package dev.cellar.cli.transfer.importing;

import dev.cellar.cli.CellOutput;
import dev.cellar.cli.ClientCommand;
import dev.cellar.cli.CommandException;
import dev.cellar.cli.LocalPath;
import dev.cellar.cli.Secrets;
import dev.cellar.cli.transfer.ProgressDisplay;
import dev.cellar.client.CellarClient;
import dev.cellar.client.CellarException;
import dev.cellar.client.Operation;
import dev.cellar.util.DurableFile;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code cellar import}. */
@Command(
    name = "import",
    description = {
      "Store each record of a CSV, JSON Lines or JSON array file, or each row of a MySQL table, as a cell.",
      "A missing datastore is created. Importing a file again changes nothing. Records that are left"
          + " out are reported by line, and make the exit code 1."
    },
    footer = {
      "%nExamples:",
      "  cellar import trips trips.csv --key pickup,dropoff",
      "  cellar import trips --from 'jdbc:mysql://127.0.0.1/shop?user=reader' --table trips",
      "  cellar export trips | cellar import trips-copy -"
    })
public final class ImportCommand extends ClientCommand {
  static final String DEFAULT_COLUMN = "BASE";

  @Parameters(index = "0", paramLabel = "DATASTORE", description = "The datastore's name.")
  String datastore;

  @Parameters(
      index = "1",
      arity = "0..1",
      paramLabel = "FILE",
      description = "UTF-8 text, or - for standard input.")
  @Nullable String source;

  @Option(
      names = "--from",
      paramLabel = "JDBC_URL",
      description = "Read from MySQL or MariaDB: jdbc:mysql://HOST:PORT/SCHEMA?user=NAME.")
  @Nullable String jdbcUrl;

  @Option(
      names = "--table",
      paramLabel = "NAME",
      description = "The table or view to read. Its primary key makes the row key, unless --key.")
  @Nullable String tableName;

  @Option(
      names = "--password-file",
      paramLabel = "FILE",
      description =
          "Holds that database's password. Default: " + SourceDatabase.PASSWORD_VARIABLE + ".")
  @Nullable Path passwordFile;

  @Option(
      names = "--checkpoint",
      paramLabel = "FILE",
      description = "Record progress here, so that a second run skips the rows that are stored.")
  @Nullable Path checkpointFile;

  @Option(
      names = "--key",
      paramLabel = "FIELD",
      split = ",",
      description =
          "The fields that make the row key, joined with |. In JSON, a.b is a nested field. The"
              + " output of 'cellar export' needs none.")
  List<String> keys = new ArrayList<>();

  @Option(
      names = "--column",
      paramLabel = "NAME",
      description = "The cells' column. Default: BASE.")
  @Nullable String column;

  @Option(
      names = "--type",
      paramLabel = "FIELD=TYPE",
      split = ",",
      description =
          "Make a CSV column text, number, boolean or json; the FIELD * means all others. By default a"
              + " column is number if every value is one as written, else text.")
  Map<String, String> types = new LinkedHashMap<>();

  @Option(
      names = "--separator",
      paramLabel = "CHAR",
      description =
          "What separates CSV fields. Default: whichever of , ; tab and | fits the header.")
  @Nullable String separator;

  @Option(names = "--decimal-comma", description = "Read 12,5 in a CSV file as the number 12.5.")
  boolean decimalComma;

  @Option(
      names = "--overwrite",
      description = "Add a version to cells that have another body, or were deleted.")
  boolean overwrite;

  @Option(
      names = "--dry-run",
      description = "Check the file and print its cells as JSON Lines. No cluster is needed.")
  boolean dryRun;

  @Override
  protected boolean printsAfterChange() {
    return !dryRun;
  }

  @Override
  protected CellarClient.Builder configure(CellarClient.Builder client) {
    // A full batch on a busy cluster takes longer than one cell, and resending it adds to the load.
    return client.attemptTimeout(Duration.ofSeconds(10)).timeout(Duration.ofMinutes(1));
  }

  @Override
  protected int run() throws IOException {
    boolean fromTable =
        jdbcUrl != null || tableName != null || passwordFile != null || checkpointFile != null;
    if (source == null || fromTable) {
      return importTable();
    }
    boolean piped = source.equals("-");
    Path path = LocalPath.of(source);
    if (!piped && Files.isDirectory(path)) {
      throw new CommandException(source + " is a folder, not a file");
    }
    if (!piped && Files.isRegularFile(path)) {
      return store(source, open(new TextFile(path, source)));
    }
    // A pipe can be read only once.
    Path copy = Files.createTempFile("cellar-import", null);
    copy.toFile().deleteOnExit();
    try {
      try (InputStream in = piped ? terminal.in() : Files.newInputStream(path);
          OutputStream out = Files.newOutputStream(copy)) {
        in.transferTo(out);
      }
      String name = piped ? "standard input" : source;
      return store(name, open(new TextFile(copy, name)));
    } finally {
      Files.deleteIfExists(copy);
    }
  }

  private int importTable() throws IOException {
    String name = tableName;
    if (source != null || jdbcUrl == null || name == null) {
      throw usage("Give either a FILE, or both --from and --table");
    }
    if (!types.isEmpty() || separator != null || decimalComma) {
      throw new CommandException("--type, --separator and --decimal-comma are for CSV files");
    }
    String password = Secrets.read(passwordFile, SourceDatabase.PASSWORD_VARIABLE);
    try (SourceDatabase database = new SourceDatabase(jdbcUrl, password)) {
      database.beginSnapshot();
      SourceTable table =
          SourceTable.describe(database, name, keys.stream().map(String::strip).toList());
      String job =
          List.of(database.place(), name, table.key(), datastore, cellColumn(), overwrite)
              .toString();
      ImportCheckpoint checkpoint =
          checkpointFile == null || dryRun
              ? null
              : new ImportCheckpoint(
                  checkpointFile, job, client.datastore(datastore), cellColumn());
      int exitCode = store(name, new TableRecords(table, cellColumn(), checkpoint, terminal));
      if (checkpoint != null) {
        DurableFile.delete(checkpoint.file()); // If it came back, a later run would skip rows.
      }
      return exitCode;
    }
  }

  private int store(String name, Records records) throws IOException {
    Records.Survey survey;
    try (ProgressDisplay progress =
        new ProgressDisplay(terminal, "Checking", ProgressDisplay.UNKNOWN_TOTAL, true)) {
      survey = records.survey(progress::step);
    }
    survey.remarks().forEach(remark -> terminal.note(name + ": " + remark));

    ImportCounts counts = new ImportCounts();
    try (SeenKeys seen = records.keysAreUnique() ? null : new SeenKeys(survey.count())) {
      if (!dryRun && Uploader.ensureDatastore(client, datastore)) {
        terminal.note("Created the datastore " + datastore);
      }
      try (ProgressDisplay progress =
          new ProgressDisplay(terminal, "Importing", survey.count(), !dryRun)) {
        Consumer<Verdict> report =
            verdict -> {
              counts.add(verdict.outcome());
              progress.step();
              records.settled(verdict);
              if (verdict.message() != null) {
                progress.note(
                    name + ": " + records.unit() + " " + verdict.line() + ": " + verdict.message());
              }
            };
        if (dryRun) {
          CellOutput.Lines lines = new CellOutput.Lines(terminal);
          read(records, seen, report, cell -> show(cell, lines, report));
          lines.flush();
        } else {
          boolean leaderless = client.describeDatastore(datastore).leaderless();
          BatchStore store = new BatchStore(client.datastore(datastore), overwrite, leaderless);
          Uploader uploader = new Uploader(store, report);
          read(records, seen, report, uploader::add);
          uploader.finish();
        }
      }
    } catch (CompletionException e) {
      throw e.getCause() instanceof CellarException cause ? interrupted(cause, counts) : e;
    }
    if (counts.records() == 0) {
      terminal.note(name + " holds no records");
    }
    if (dryRun) {
      terminal.note(json() ? counts.json() : "Dry run, nothing written. " + counts.words(true));
    } else {
      terminal.print(json() ? counts.json() : counts.words(false));
    }
    return counts.leftDataOut() ? 1 : 0;
  }

  /** Reports the entries that are bad or repeat a key, and passes the others on. */
  private static void read(
      Records records,
      @Nullable SeenKeys seen,
      Consumer<Verdict> report,
      Consumer<ParsedRecord.Good> fresh)
      throws IOException {
    records.read(entry -> {
      switch (entry) {
        case ParsedRecord.Bad bad ->
            report.accept(new Verdict(bad.line(), ImportOutcome.BAD, bad.reason()));
        case ParsedRecord.Good cell ->
            Optional.ofNullable(seen)
                .flatMap(keys -> keys.add(cell))
                .ifPresentOrElse(
                    earlier -> report.accept(repeat(cell, records.unit(), earlier)),
                    () -> fresh.accept(cell));
      }
    });
  }

  private static Verdict repeat(ParsedRecord.Good cell, String unit, SeenKeys.Earlier earlier) {
    String repeats = "repeats that of " + unit + " " + earlier.line();
    return earlier.sameBody()
        ? cell.verdict(ImportOutcome.DUPLICATE, repeats + ", with the same body")
        : cell.verdict(
            ImportOutcome.REPEATED_KEY, repeats + " with another body; the first counts");
  }

  private static void show(
      ParsedRecord.Good cell, CellOutput.Lines lines, Consumer<Verdict> report) {
    lines.add(CellOutput.exportLine(cell.row(), cell.column(), 1, cell.body()));
    report.accept(cell.verdict(ImportOutcome.IMPORTED));
  }

  private static CommandException interrupted(CellarException cause, ImportCounts counts) {
    return new CommandException(
        "%s. The import stopped after %s, and may have stored more. Run it again to store the rest."
            .formatted(cause.getMessage(), counts.words(false)),
        cause);
  }

  private Records open(TextFile file) throws IOException {
    List<String> fields = keys.stream().map(String::strip).toList();
    if (fields.contains("")) {
      throw new CommandException("--key has an empty field name");
    }
    String cellColumn = cellColumn();
    file.requireUtf8();
    String head = file.head().stripLeading();
    String name = file.name().toLowerCase(Locale.ROOT);
    if (head.isEmpty() && (!fields.isEmpty() || name.endsWith(".csv"))) {
      throw file.refusal("the file is empty");
    }
    // An export of an empty datastore is empty too, and counts as JSON Lines.
    boolean looksLikeJson = head.isEmpty() || head.startsWith("{") || head.startsWith("[");
    if (name.matches(".*\\.(jsonl?|ndjson)") || (looksLikeJson && !name.matches(".*\\.[ct]sv"))) {
      if (!types.isEmpty() || separator != null || decimalComma) {
        throw file.refusal("--type, --separator and --decimal-comma are for CSV, and this is JSON");
      }
      return new JsonRecords(file, fields, column);
    }
    Map<String, FieldType> declared = new LinkedHashMap<>();
    types.forEach((field, type) -> declared.put(field.strip(), FieldType.named(type)));
    return new CsvRecords(
        file, fields, cellColumn, new CsvRecords.Options(separators(), declared, decimalComma));
  }

  private String cellColumn() {
    return Operation.get("any", Objects.requireNonNullElse(column, DEFAULT_COLUMN)).column();
  }

  private String separators() {
    return switch (separator) {
      case null -> CsvLayout.SEPARATORS;
      case "tab", "\\t" -> "\t";
      case String one when one.matches("[^\"\\r\\n]") && one.length() == 1 -> one;
      default -> throw new CommandException("--separator takes one character, or the word tab");
    };
  }
}
