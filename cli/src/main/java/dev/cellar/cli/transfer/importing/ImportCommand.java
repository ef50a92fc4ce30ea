package dev.cellar.cli.transfer.importing;

import dev.cellar.cli.ClientCommand;
import dev.cellar.cli.CommandException;
import dev.cellar.cli.LocalPath;
import dev.cellar.cli.Secrets;
import dev.cellar.client.CellarClient;
import dev.cellar.client.DatastoreOptions;
import dev.cellar.util.DurableFile;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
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

  @Parameters(index = "0", paramLabel = "DATASTORE", description = "The datastore's name.")
  String datastore;

  @Parameters(
      index = "1",
      arity = "0..1",
      paramLabel = "FILE",
      description = "Text, which may be gzipped, or - for standard input.")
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

  @Mixin FileOptions file;

  @Option(
      names = "--overwrite",
      description = "Add a version to cells that have another body, or were deleted.")
  boolean overwrite;

  @Option(
      names = "--if-unchanged",
      negatable = true,
      description =
          "Overwrite from an export, but leave the cells that have moved on from its versions."
              + " --overwrite does so by itself with an export of this very datastore.")
  @Nullable Boolean ifUnchanged;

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
      return store(source, open(path, source));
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
      return store(name, open(copy, name));
    } finally {
      Files.deleteIfExists(copy);
    }
  }

  private int importTable() throws IOException {
    String name = tableName;
    if (source != null || jdbcUrl == null || name == null) {
      throw usage("Give either a FILE, or both --from and --table");
    }
    if (file.anyGiven()) {
      throw new CommandException("the options that say how to read a file do not go with --from");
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
    boolean byVersion = Boolean.TRUE.equals(ifUnchanged);
    if (byVersion && records.export().isEmpty()) {
      throw usage(
          "--if-unchanged needs the versions in an export, so it does not go with --key or --from");
    }
    ImportRun run = new ImportRun(terminal, name, records);
    ImportCounts counts = dryRun ? run.show() : upload(run, records.export(), byVersion);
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

  private ImportCounts upload(ImportRun run, Optional<ExportSurvey> export, boolean byVersion)
      throws IOException {
    if ((overwrite || byVersion) && export.filter(ExportSurvey::selected).isPresent()) {
      throw new CommandException(
          "this export was made with --select, so overwriting would drop the cells' other fields");
    }
    ImportTarget target =
        ImportTarget.open(client, datastore, cellColumn(), export, terminal::note);
    boolean guarded = byVersion || (overwrite && ifUnchanged == null);
    boolean ownExport = guarded && column == null && export.filter(target::isSourceOf).isPresent();
    Overwriting overwriting =
        new Overwriting(overwrite || byVersion, byVersion, ownExport ? datastore : null);
    ImportCounts counts = run.store(new BatchStore(target, overwriting));
    if (target.laterTtl() != null) {
      client.updateDatastore(datastore, DatastoreOptions.NONE.ttl(target.laterTtl()));
    }
    return counts;
  }

  private Records open(Path path, String name) throws IOException {
    return file.open(path, name, keys.stream().map(String::strip).toList(), column);
  }

  private String cellColumn() {
    return ParsedRecord.column(column);
  }
}
