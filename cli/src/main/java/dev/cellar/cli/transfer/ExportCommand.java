package dev.cellar.cli.transfer;

import dev.cellar.cli.AsOfOption;
import dev.cellar.cli.CellOutput;
import dev.cellar.cli.ClientCommand;
import dev.cellar.cli.ConsistencyOption;
import dev.cellar.client.ScanOptions;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    name = "export",
    description = {
      "Print a datastore's live cells as JSON Lines.",
      "Each line has row, column, version and body. 'cellar import' reads them back without --key."
    },
    footer = "%nExample:%n  cellar export trips > trips.jsonl")
public final class ExportCommand extends ClientCommand {
  @Parameters(paramLabel = "DATASTORE", description = "The datastore's name.")
  String name;

  @Mixin AsOfOption asOf;
  @Mixin ConsistencyOption reads;

  @Override
  protected int run() {
    ScanOptions options = ScanOptions.ALL.consistency(reads.consistency).asOf(asOf.time);
    CellOutput.printLines(
        reads.open(client, name).scan(options).iterator(),
        cell -> CellOutput.exportLine(cell.row(), cell.column(), cell.version(), cell.body()),
        terminal);
    return 0;
  }
}
