package dev.cellar.cli.data;

import dev.cellar.cli.CellOutput;
import dev.cellar.cli.ClientCommand;
import dev.cellar.cli.ConfirmOption;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(name = "erase", description = "Destroy a row with all its history, on every replica.")
public final class EraseCommand extends ClientCommand implements ClientCommand.Mutating {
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
    String done = versions == 0 ? "Nothing is left of the row" : "Erased " + versions + " versions";
    return report(Map.of("versions", versions), done);
  }
}
