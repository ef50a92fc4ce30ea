package dev.cellar.cli.admin;

import dev.cellar.api.admin.NodeAdminState;
import dev.cellar.cli.ClientCommand;
import dev.cellar.cli.Terminal;
import dev.cellar.client.ClusterAdmin;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "maintenance", description = "Keep a node from being replaced during planned work.")
public final class MaintenanceCommand extends AdminCommand<NodeAdminState>
    implements ClientCommand.Mutating {
  @Parameters(paramLabel = "NODE", description = "The node's id or address.")
  String node;

  @Option(names = "--for", paramLabel = "DURATION", description = "For how long. Default: 1h.")
  String duration = "1h";

  @Option(names = "--end", description = "End it now.")
  boolean end;

  @Override
  NodeAdminState send(ClusterAdmin admin, Terminal terminal) {
    return end ? admin.endMaintenance(node) : admin.beginMaintenance(node, duration);
  }

  @Override
  void print(NodeAdminState state, Terminal terminal) {
    String until = " will not be replaced before " + state.maintenanceUntil();
    terminal.print(state.id() + (end ? " is not in maintenance" : until));
  }
}
