package dev.cellar.cli.admin;

import dev.cellar.auth.ClusterCredentials;
import dev.cellar.auth.SigningKey;
import dev.cellar.cli.Terminal;
import dev.cellar.node.CellarNode;
import java.nio.file.Files;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** The commands that are run once, before a cluster starts. */
public final class SetupCommands {
  private SetupCommands() {}

  @Command(
      name = "init",
      sortOptions = false,
      abbreviateSynopsis = true,
      description = {
        "Found a new cluster: run this once, on one machine.",
        "Give it the options with which that machine will run 'cellar serve'. It refuses if a node"
            + " named by --join is in a cluster."
      })
  public static final class Init implements Runnable {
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

  @Command(
      name = "credentials",
      description = {
        "Create a cluster's credentials, for TLS and authentication.",
        "Every node needs a copy of the folder. Clients need only its ca.pem, and a token."
      })
  public static final class Credentials implements Runnable {
    @Spec CommandSpec spec;

    @Parameters(paramLabel = "DIR", description = "Where to put them.")
    Path folder;

    @Override
    public void run() {
      Terminal terminal = Terminal.of(spec);
      Path signing = SigningKey.file(folder);
      if (Files.exists(new ClusterCredentials(folder).keyFile()) && !Files.exists(signing)) {
        SigningKey.create(folder);
        terminal.note(
            "Added %s, a secret: copy it to every node, and restart them.".formatted(signing));
        return;
      }
      ClusterCredentials created = ClusterCredentials.create(folder);
      terminal.note(created.keyFile() + " is the cluster's secret: copy it to nodes only.");
      terminal.note(signing + " is secret too, and every node needs it for DynamoDB's API.");
      terminal.note(created.certificateFile() + " is public: nodes and clients need it.");
    }
  }
}
