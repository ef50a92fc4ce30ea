package dev.cellar.cli;

import dev.cellar.cell.Sizes;
import dev.cellar.client.CellarClient;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(name = "drop", description = "Destroy a datastore and every version of its cells.")
final class DropCommand extends ClientCommand {
  @Parameters(paramLabel = "DATASTORE", description = "The datastore's name.")
  String name;

  @Mixin Confirmation confirmation;

  @Override
  protected boolean printsAfterChange() {
    return true;
  }

  @Override
  protected int run(CellarClient client, Terminal terminal) {
    String size = Sizes.rounded(client.describeDatastore(name).bytes());
    terminal.confirm("Destroy " + name + " (" + size + ") for good?", confirmation.yes);
    client.dropDatastore(name);
    if (json()) {
      terminal.printJson("{\"dropped\":" + Cells.quote(name) + "}");
    } else {
      terminal.print("Dropped " + name);
    }
    return 0;
  }
}
