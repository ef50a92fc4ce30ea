package dev.cellar.cli.admin;

import dev.cellar.api.admin.NodeAdminState;
import dev.cellar.cli.ClientCommand;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "maintenance", description = "Keep a node from being replaced during planned work.")
public final class MaintenanceCommand extends AdminCommand implements ClientCommand.Mutating {
  @Parameters(paramLabel = "NODE", description = "The node's id or address.")
  String node;

  @Option(names = "--for", paramLabel = "DURATION", description = "For how long. Default: 1h.")
  String duration = "1h";

  @Option(names = "--end", description = "End it now.")
  boolean end;

  @Override
  protected int run() {
    NodeAdminState state =
        end ? admin().endMaintenance(node) : admin().beginMaintenance(node, duration);
    String until = " will not be replaced before " + state.maintenanceUntil();
    return show(state.id() + (end ? " is not in maintenance" : until));
  }
}
