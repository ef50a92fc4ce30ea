package dev.cellar.cli.data;

import dev.cellar.cli.AsOfOption;
import dev.cellar.cli.CellOutput;
import dev.cellar.cli.ClientCommand;
import dev.cellar.cli.CommandException;
import dev.cellar.cli.ConsistencyOption;
import dev.cellar.client.Cell;
import dev.cellar.client.Datastore;
import dev.cellar.client.Pages;
import dev.cellar.client.ReadOptions;
import dev.cellar.client.ScanOptions;
import java.util.Iterator;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The commands that read cells by their keys. */
public final class ReadCommands {
  private ReadCommands() {}

  @Command(
      name = "get",
      description = {
        "Print a cell's body.",
        "With --json, its version, position and time come with it. An absent cell is a failure."
      })
  public static final class Get extends ClientCommand {
    @Mixin CellName cell;

    @Option(names = "--version", paramLabel = "N", description = "Read this version.")
    @Nullable Long version;

    @Mixin AsOfOption asOf;
    @Mixin ConsistencyOption reads;

    @Override
    protected int run() {
      Cell found =
          reads
              .open(client, cell.datastore)
              .get(cell.row, cell.column, new ReadOptions(reads.consistency, version, asOf.time))
              .orElseThrow(this::notFound);
      terminal.printJson(json() ? CellOutput.jsonLine(found) : found.body().text());
      return 0;
    }

    private CommandException notFound() {
      return new CommandException(
          "cell not found: row %s, column %s%s%s"
              .formatted(
                  CellOutput.quote(cell.row),
                  CellOutput.quote(cell.column),
                  version == null ? "" : ", version " + version,
                  asOf.time == null ? "" : ", as of " + asOf.time));
    }
  }

  @Command(
      name = "history",
      description = {
        "List a cell's versions, newest first.",
        "The table shows the start of each body; --json prints whole cells, one a line."
      })
  public static final class History extends ClientCommand {
    @Mixin CellName cell;
    @Mixin LimitOption limit;
    @Mixin ConsistencyOption reads;

    @Override
    protected int run() {
      Iterator<Cell> versions =
          limit.apply(
              ScanOptions.ALL.consistency(reads.consistency),
              options ->
                  reads.open(client, cell.datastore).history(cell.row, cell.column, options));
      if (json()) {
        CellOutput.printLines(versions, CellOutput::jsonLine, terminal);
      } else {
        var table = terminal.table("VERSION", "TIME", "POSITION", "BODY");
        versions.forEachRemaining(
            v -> table.row(v.version(), v.time(), v.position(), CellOutput.preview(v)));
        table.print();
      }
      return 0;
    }
  }

  @Command(
      name = "scan",
      description = {
        "List the live cells of a datastore, or of one row.",
        "The table shows the start of each body; --json prints whole cells, one a line."
      })
  public static final class Scan extends ClientCommand {
    @Parameters(index = "0", paramLabel = "DATASTORE", description = "The datastore's name.")
    String name;

    @Parameters(
        index = "1",
        arity = "0..1",
        paramLabel = "ROW",
        description = "List only this row.")
    @Nullable String row;

    @Option(
        names = "--from",
        paramLabel = "KEY",
        description = "Start at this row key (range datastores), or with ROW at this column.")
    @Nullable String from;

    @Option(names = "--to", paramLabel = "KEY", description = "Stop before this row key or column.")
    @Nullable String to;

    @Option(
        names = "--descending",
        description =
            "Start with the last row key (range datastores), or with ROW the last column.")
    boolean descending;

    @Mixin LimitOption limit;
    @Mixin AsOfOption asOf;
    @Mixin ConsistencyOption reads;

    @Override
    protected int run() {
      Datastore datastore = reads.open(client, name);
      Iterator<Cell> cells =
          limit.apply(
              ScanOptions.ALL.consistency(reads.consistency).from(from).to(to).asOf(asOf.time),
              options -> list(datastore, options));
      CellOutput.print(cells, json(), terminal);
      return 0;
    }

    private Pages<Cell> list(Datastore datastore, ScanOptions options) {
      if (row == null) {
        return descending ? datastore.scanDescending(options) : datastore.scan(options);
      }
      return descending ? datastore.rowDescending(row, options) : datastore.row(row, options);
    }
  }
}
