package dev.cellar.cli.admin;

import dev.cellar.auth.ClusterCredentials;
import dev.cellar.cli.Terminal;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    name = "credentials",
    description = {
      "Create a cluster's credentials, for TLS and authentication.",
      "Every node needs a copy of the folder. Clients need only its ca.pem, and a token."
    })
public final class CredentialsCommand implements Runnable {
  @Spec CommandSpec spec;

  @Parameters(paramLabel = "DIR", description = "Where to put them.")
  Path folder;

  @Override
  public void run() {
    ClusterCredentials created = ClusterCredentials.create(folder);
    Terminal terminal = Terminal.of(spec);
    terminal.note(created.keyFile() + " is the cluster's secret: copy it to nodes only.");
    terminal.note(created.certificateFile() + " is public: nodes and clients need it.");
  }
}
