package dev.cellar.cli;

import dev.cellar.client.Cell;
import dev.cellar.client.CellarClient;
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
final class GetCommand extends ClientCommand {
  @Mixin CellName cell;

  @Option(names = "--version", paramLabel = "N", description = "Read this version.")
  @Nullable Long version;

  @Mixin AsOf asOf;
  @Mixin Freshness freshness;

  @Override
  protected int run(CellarClient client, Terminal terminal) {
    Cell found =
        freshness
            .open(client, cell.datastore)
            .get(cell.row, cell.column, new ReadOptions(freshness.consistency, version, asOf.time))
            .orElseThrow(this::notFound);
    terminal.printJson(json() ? Cells.jsonLine(found) : found.body().text());
    return 0;
  }

  private CommandException notFound() {
    return new CommandException(
        "cell not found: row %s, column %s%s%s"
            .formatted(
                Cells.quote(cell.row),
                Cells.quote(cell.column),
                version == null ? "" : ", version " + version,
                asOf.time == null ? "" : ", as of " + asOf.time));
  }
}
