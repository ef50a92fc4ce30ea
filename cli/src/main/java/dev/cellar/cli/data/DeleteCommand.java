package dev.cellar.cli.data;

import dev.cellar.cli.CellOutput;
import dev.cellar.cli.ClientCommand;
import dev.cellar.client.Written;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "delete", description = "Delete a cell. Its versions stay in its history.")
public final class DeleteCommand extends ClientCommand implements ClientCommand.Mutating {
  @Mixin CellName cell;
  @Mixin WriteConditions conditions;

  /** Nothing is asked, as nothing is destroyed. Scripts may pass this out of habit. */
  @Option(
      names = {"-y", "--yes"},
      hidden = true)
  boolean yes;

  @Override
  protected int run() {
    Written tombstone =
        conditions.open(client, cell.datastore).delete(cell.row, cell.column, conditions.options());
    CellOutput.print(tombstone, json(), terminal);
    return 0;
  }
}
