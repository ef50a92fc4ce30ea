package dev.cellar.cli.data;

import dev.cellar.api.Units;
import dev.cellar.cli.ClientCommand;
import dev.cellar.cli.ConfirmOption;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(name = "drop", description = "Destroy a datastore and every version of its cells.")
public final class DropCommand extends ClientCommand implements ClientCommand.Mutating {
  @Parameters(paramLabel = "DATASTORE", description = "The datastore's name.")
  String name;

  @Mixin ConfirmOption confirmation;

  @Override
  protected int run() {
    String size = Units.roundedSize(client.describeDatastore(name).bytes());
    confirmation.ask("Destroy " + name + " (" + size + ") for good?");
    client.dropDatastore(name);
    return report(Map.of("dropped", name), "Dropped " + name);
  }
}
