package dev.cellar.cli.transfer.importing;

import dev.cellar.cli.Secrets;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of {@code cellar import} that name a table in place of a file. */
final class TableOptions {
  @Option(
      names = "--from",
      paramLabel = "JDBC_URL",
      description = "Read from MySQL or MariaDB: jdbc:mysql://HOST:PORT/SCHEMA?user=NAME.")
  @Nullable String url;

  @Option(
      names = "--table",
      paramLabel = "NAME",
      description = "The table or view to read. Its primary key makes the row key, unless --key.")
  @Nullable String table;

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
  @Nullable Path checkpoint;

  boolean given() {
    return url != null || table != null || passwordFile != null || checkpoint != null;
  }

  @Nullable String password() {
    return Secrets.read(passwordFile, SourceDatabase.PASSWORD_VARIABLE);
  }
}
