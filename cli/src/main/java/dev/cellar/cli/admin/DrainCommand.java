package dev.cellar.cli.admin;

import dev.cellar.cli.ClientCommand;
import dev.cellar.cli.Terminal;
import dev.cellar.client.ClusterAdmin;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "drain",
    description = {
      "Remove a node, or a whole shard and its voters, without loss.",
      "Each drained node exits by itself. A drain that would break replication is refused."
    })
public final class DrainCommand extends AdminCommand<String> implements ClientCommand.Mutating {
  @Parameters(paramLabel = "NODE|SHARD", description = "A node's id or address, or a shard's id.")
  String name;

  @Option(names = "--cancel", description = "Stop a drain that has not ended.")
  boolean cancel;

  @Override
  String send(ClusterAdmin admin, Terminal terminal) {
    if (!name.matches("s[0-9]+")) {
      return admin.drainNode(name, !cancel).id();
    }
    admin.drainShard(name, !cancel);
    return name;
  }

  @Override
  void print(String id, Terminal terminal) {
    terminal.print(
        id + (cancel ? " stays" : " is draining; 'cellar plan' shows what is left to do"));
  }
}
