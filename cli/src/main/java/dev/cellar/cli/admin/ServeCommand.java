package dev.cellar.cli.admin;

import dev.cellar.cli.ShutdownAction;
import dev.cellar.cli.Terminal;
import dev.cellar.node.CellarNode;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

@Command(
    name = "serve",
    sortOptions = false,
    abbreviateSynopsis = true,
    description = {
      "Run one node, until Ctrl-C or SIGTERM.",
      "On loopback, with an empty data directory and no --join, it founds a new cluster. Elsewhere"
          + " that takes 'cellar init'."
    })
public final class ServeCommand implements Callable<Integer> {
  @Spec CommandSpec spec;
  @Mixin public NodeArguments arguments;

  @Override
  public Integer call() throws InterruptedException {
    Terminal terminal = Terminal.of(spec);
    String scheme = arguments.credentials == null ? "http://" : "https://";
    CompilerPriority.lower();
    CellarNode node = CellarNode.start(arguments.options());
    try (var _ = new ShutdownAction(() -> stop(node, terminal))) {
      terminal.note("Node " + node.id() + " is serving " + scheme + node.address());
      String reason = node.awaitExit();
      if (reason != null) {
        terminal.note(reason);
      }
    }
    return 0;
  }

  private static void stop(CellarNode node, Terminal terminal) {
    node.close();
    terminal.note("Stopped.");
  }
}
