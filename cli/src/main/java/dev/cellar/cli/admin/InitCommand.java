package dev.cellar.cli.admin;

import dev.cellar.cli.Terminal;
import dev.cellar.node.CellarNode;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

@Command(
    name = "init",
    sortOptions = false,
    abbreviateSynopsis = true,
    description = {
      "Found a new cluster: run this once, on one machine.",
      "Give it the options with which that machine will run 'cellar serve'. It refuses if a node"
          + " named by --join is in a cluster."
    })
public final class InitCommand implements Runnable {
  @Spec CommandSpec spec;
  @Mixin NodeArguments node;

  @Override
  public void run() {
    Terminal.of(spec)
        .note(
            "Founded cluster %s. Start this node with 'cellar serve', and the others with --join."
                .formatted(CellarNode.init(node.options())));
  }
}
