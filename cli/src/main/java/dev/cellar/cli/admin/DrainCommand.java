package dev.cellar.cli.admin;

import dev.cellar.cli.ClientCommand;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "drain",
    description = {
      "Remove a node, or a whole shard and its voters, without loss.",
      "Each drained node exits by itself. A drain that would break replication is refused."
    })
public final class DrainCommand extends AdminCommand implements ClientCommand.Mutating {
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
    return show(id + (cancel ? " stays" : " is draining; 'cellar plan' shows what is left to do"));
  }
}
