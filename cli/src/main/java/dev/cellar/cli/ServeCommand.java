package dev.cellar.cli;

import dev.cellar.node.CellarNode;
import dev.cellar.node.NodeOptions;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "serve",
    sortOptions = false,
    description = {
      "Run one node, until Ctrl-C or SIGTERM.",
      "With an empty data directory and no --join, it founds a new cluster."
    })
final class ServeCommand implements Callable<Integer> {
  @Spec CommandSpec spec;

  @Option(
      names = "--data",
      paramLabel = "DIR",
      description = "Where the node keeps its identity and logs. Default: ${DEFAULT-VALUE}.")
  Path data = Path.of("cellar-data");

  @Option(
      names = "--listen",
      paramLabel = "HOST:PORT",
      description = "The HTTP address. Raft uses the next port up. Default: ${DEFAULT-VALUE}.")
  String listen = "127.0.0.1:7070";

  @Option(
      names = "--join",
      paramLabel = "HOST:PORT",
      split = ",",
      description = "Nodes of the cluster to join, or one DNS name for several.")
  List<String> join = List.of();

  @Option(
      names = "--database",
      paramLabel = "JDBC_URL",
      description = {
        "A MySQL or MariaDB schema for this node alone, such as",
        "'jdbc:mysql://127.0.0.1/cellar?user=cellar&password=...'.",
        "Default: CELLAR_DATABASE, else SQLite in the data directory."
      })
  @Nullable String database = System.getenv("CELLAR_DATABASE");

  @Option(names = "--rack", paramLabel = "NAME", description = "Replicas spread over racks.")
  String rack = "";

  @Option(
      names = "--zone",
      paramLabel = "NAME",
      description = "Replicas spread over zones before racks.")
  String zone = "";

  @Option(names = "--gateway", description = "Route requests, and store nothing.")
  boolean gateway;

  @Override
  public Integer call() throws InterruptedException {
    Terminal terminal = Terminal.of(spec);
    CellarNode node = CellarNode.start(options());
    try (var _ = new Cleanup(() -> stop(node, terminal))) {
      terminal.note("Node " + node.id() + " is serving http://" + node.address());
      String reason = node.awaitExit();
      if (reason != null) {
        terminal.note(reason);
      }
    }
    return 0;
  }

  private NodeOptions options() {
    List<String> seeds = join.stream().map(String::strip).toList();
    return new NodeOptions(data, listen, seeds, database, rack, zone, gateway);
  }

  private static void stop(CellarNode node, Terminal terminal) {
    node.close();
    terminal.note("Stopped.");
  }
}
