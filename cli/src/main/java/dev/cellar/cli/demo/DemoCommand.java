package dev.cellar.cli.demo;

import dev.cellar.cli.ShutdownAction;
import dev.cellar.cli.Terminal;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

@Command(
    name = "demo",
    sortOptions = false,
    description = {
      "Watch a local cluster lose a node, repair itself and grow.",
      "It then serves until Ctrl-C, and deletes its data as it ends."
    })
public final class DemoCommand implements Callable<Integer> {
  @Spec CommandSpec spec;

  @Option(names = "--exit", description = "End after the tour.")
  boolean exit;

  @Option(
      names = "--port",
      paramLabel = "PORT",
      description = "Nodes take the free ports from here up. Default: ${DEFAULT-VALUE}.")
  int port = 7070;

  @Override
  public Integer call() throws IOException, InterruptedException {
    if (port < 1 || port > 65_535) {
      throw new ParameterException(spec.commandLine(), "--port must be from 1 to 65535");
    }
    // The nodes' logs would drown the story.
    System.getProperties().putIfAbsent("cellar.log", "OFF");
    Terminal terminal = Terminal.of(spec);
    ScratchCluster cluster = new ScratchCluster(port);
    try (var _ = new ShutdownAction(cluster::close)) {
      String url = new DemoTour(cluster, terminal).run();
      if (!exit) {
        invite(url, terminal);
        Thread.currentThread().join();
      }
    }
    return 0;
  }

  private static void invite(String url, Terminal terminal) {
    String row = DemoTrips.row(1);
    """

    The cluster is serving %1$s. In another terminal, try:

      export CELLAR_URL=%1$s
      ./cellar status
      ./cellar patch trips %2$s BASE '{"tip":5.00}'
      ./cellar history trips %2$s BASE
      ./cellar query trips by-driver driver.id=42 'fare>=20'
      curl %1$s/v1/datastores/trips/rows/%2$s/BASE

    Ctrl-C stops it and deletes its data.
    """
        .formatted(url, row)
        .lines()
        .forEach(terminal::print);
  }
}
