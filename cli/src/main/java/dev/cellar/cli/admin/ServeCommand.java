package dev.cellar.cli.admin;

import dev.cellar.cli.ShutdownAction;
import dev.cellar.cli.Terminal;
import dev.cellar.cli.temporary.TemporaryNodes;
import dev.cellar.node.CellarNode;
import dev.cellar.node.TemporaryNode;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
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

  @Option(
      names = "--temporary",
      description =
          "For tests: take a free port, print the URL once ready, and delete all data on stopping. Of the other options it takes only --listen.")
  boolean temporary;

  @Override
  public Integer call() throws InterruptedException {
    Terminal terminal = Terminal.of(spec);
    if (temporary) {
      serveTemporarily(terminal);
      return 0;
    }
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

  private void serveTemporarily(Terminal terminal) throws InterruptedException {
    ParseResult given = spec.commandLine().getParseResult();
    for (OptionSpec option : given.matchedOptions()) {
      if (!List.of("--temporary", "--listen").contains(option.longestName())) {
        throw new ParameterException(
            spec.commandLine(),
            "--temporary runs a lone node whose data it deletes, so it takes no "
                + option.longestName());
      }
    }
    TemporaryNodes nodes = new TemporaryNodes();
    try (var _ = new ShutdownAction(nodes::close)) {
      TemporaryNode node =
          nodes.start(given.hasMatchedOption("--listen") ? arguments.listen : null);
      terminal.print(node.url());
      node.awaitExit();
    }
  }

  private static void stop(CellarNode node, Terminal terminal) {
    node.close();
    terminal.note("Stopped.");
  }
}
