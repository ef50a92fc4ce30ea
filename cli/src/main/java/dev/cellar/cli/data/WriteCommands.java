package dev.cellar.cli.data;

import dev.cellar.cli.CellOutput;
import dev.cellar.cli.ClientCommand;
import dev.cellar.cli.ConfirmOption;
import dev.cellar.client.Datastore;
import dev.cellar.client.Json;
import dev.cellar.client.WriteOptions;
import dev.cellar.client.Written;
import java.io.IOException;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The commands that write one cell, or erase one row. */
public final class WriteCommands {
  private WriteCommands() {}

  /** What put, patch and delete share. */
  abstract static class Write extends ClientCommand implements ClientCommand.Mutating {
    @Mixin CellName cell;

    @Option(
        names = "--if-match",
        paramLabel = "POSITION",
        description = "Write only if the latest version has this position; * for any live version.")
    @Nullable String match;

    @Option(
        names = "--idempotency-key",
        paramLabel = "KEY",
        description = "For 24 hours, repeating the command with this key writes nothing more.")
    @Nullable String idempotencyKey;

    @Option(
        names = {"-w", "--w"},
        paramLabel = "N",
        description = "How many replicas of a leaderless datastore must commit.")
    @Nullable Integer w;

    Datastore datastore() {
      Datastore datastore = client.datastore(cell.datastore);
      return w == null ? datastore : datastore.withW(w);
    }

    WriteOptions conditions() {
      String position = match == null ? null : match.replace("\"", "");
      return new WriteOptions(position, false, null, null, idempotencyKey);
    }

    int print(Written written) {
      if (json()) {
        terminal.printJson(
            ("{\"version\":" + written.version() + ",\"position\":" + written.position())
                + (written.repeated() ? ",\"repeated\":true}" : "}"));
      } else {
        terminal.print(
            ("version " + written.version() + ", position " + written.position())
                + (written.repeated() ? " (stored earlier)" : ""));
      }
      return 0;
    }
  }

  /** A write that takes a JSON body. */
  abstract static class WriteBody extends Write {
    @Parameters(
        index = "3",
        arity = "0..1",
        defaultValue = "-",
        paramLabel = "JSON",
        description = "Any JSON value. With - or nothing, it is read from standard input.")
    String body;

    @Option(names = "--if-absent", description = "Write only if the cell has no live version.")
    boolean ifAbsent;

    @Option(
        names = "--ttl",
        paramLabel = "DURATION",
        description = "Let the cell expire after this long, such as 30s, 5m or 7d.")
    @Nullable String ttl;

    abstract Written write(Datastore datastore, Json body, WriteOptions options);

    @Override
    protected final int run() throws IOException {
      WriteOptions options = (ifAbsent ? conditions().ifAbsent() : conditions()).ttl(ttl);
      Json value = terminal.readJson(body);
      return print(write(datastore(), value, options));
    }
  }

  @Command(
      name = "put",
      description = "Write a new version of a cell.",
      footer = "%nExample:%n  cellar put trips trip-1 BASE '{\"fare\":7.50}'")
  public static final class Put extends WriteBody {
    @Option(
        names = "--version",
        paramLabel = "N",
        description = "Write this version. It must be above the latest, or repeat a stored one.")
    @Nullable Long version;

    @Override
    Written write(Datastore datastore, Json body, WriteOptions options) {
      return datastore.put(
          cell.row, cell.column, body, version == null ? options : options.version(version));
    }
  }

  @Command(
      name = "patch",
      description = {
        "Change some fields of a cell, in one step.",
        "The JSON is an RFC 7396 merge patch: a field set to null is removed."
      },
      footer = "%nExample:%n  cellar patch trips trip-1 BASE '{\"tip\":2,\"note\":null}'")
  public static final class Patch extends WriteBody {
    @Override
    Written write(Datastore datastore, Json body, WriteOptions options) {
      return datastore.patch(cell.row, cell.column, body, options);
    }
  }

  @Command(name = "delete", description = "Delete a cell. Its versions stay in its history.")
  public static final class Delete extends Write {
    /** Nothing is asked, as nothing is destroyed. Scripts may pass this out of habit. */
    @Option(
        names = {"-y", "--yes"},
        hidden = true)
    boolean yes;

    @Override
    protected int run() {
      return print(datastore().delete(cell.row, cell.column, conditions()));
    }
  }

  @Command(name = "erase", description = "Destroy a row with all its history, on every replica.")
  public static final class Erase extends ClientCommand implements ClientCommand.Mutating {
    @Parameters(index = "0", paramLabel = "DATASTORE", description = "The datastore's name.")
    String datastore;

    @Parameters(index = "1", paramLabel = "ROW", description = "The row key.")
    String row;

    @Mixin ConfirmOption confirmation;

    @Override
    protected int run() {
      confirmation.ask("Destroy row " + CellOutput.quote(row) + " of " + datastore + " for good?");
      long versions = client.datastore(datastore).erase(row);
      // An attempt whose reply was lost may have done the work, so 0 does not mean "it was empty".
      String done =
          versions == 0 ? "Nothing is left of the row" : "Erased " + versions + " versions";
      return report(Map.of("versions", versions), done);
    }
  }
}
