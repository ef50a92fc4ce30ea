package dev.cellar.cli.admin;

import dev.cellar.api.admin.NodeAdminState;
import dev.cellar.cli.ClientCommand;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The commands that take nodes out of service. */
public final class NodeCommands {
  private NodeCommands() {}

  @Command(
      name = "drain",
      description = {
        "Remove a node, or a whole shard and its voters, without loss.",
        "Each drained node exits by itself. A drain that would break replication is refused."
      })
  public static final class Drain extends AdminCommand implements ClientCommand.Mutating {
    @Parameters(paramLabel = "NODE|SHARD", description = "A node's id or address, or a shard's id.")
    String name;

    @Option(names = "--cancel", description = "Stop a drain that has not ended.")
    boolean cancel;

    @Override
    protected int run() {
      String id = name;
      if (name.matches("s[0-9]+")) {
        admin().drainShard(name, !cancel);
      } else {
        id = admin().drainNode(name, !cancel).id();
      }
      return show(
          id + (cancel ? " stays" : " is draining; 'cellar plan' shows what is left to do"));
    }
  }

  @Command(
      name = "maintenance",
      description = "Keep a node from being replaced during planned work.")
  public static final class Maintenance extends AdminCommand implements ClientCommand.Mutating {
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
}
