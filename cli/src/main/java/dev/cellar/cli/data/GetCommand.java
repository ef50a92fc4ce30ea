package dev.cellar.cli.data;

import dev.cellar.cli.AsOfOption;
import dev.cellar.cli.CellOutput;
import dev.cellar.cli.ClientCommand;
import dev.cellar.cli.CommandException;
import dev.cellar.cli.ConsistencyOption;
import dev.cellar.client.Cell;
import dev.cellar.client.ReadOptions;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "get",
    description = {
      "Print a cell's body.",
      "With --json, its version, position and time come with it. An absent cell is a failure."
    })
public final class GetCommand extends ClientCommand {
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
