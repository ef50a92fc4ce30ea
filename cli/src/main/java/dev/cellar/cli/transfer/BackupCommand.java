package dev.cellar.cli.transfer;

import dev.cellar.backup.Backup;
import dev.cellar.cli.ClientCommand;
import dev.cellar.client.CellarClient;
import java.io.IOException;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** {@code cellar backup}. */
@Command(
    name = "backup",
    description = {
      "Copy every datastore, with all versions, to a folder while the cluster runs.",
      "Run again on the same folder, it adds only what is new."
    })
public final class BackupCommand extends ClientCommand {
  @Parameters(paramLabel = "DIR", description = "A new or empty folder, or an earlier backup.")
  Path folder;

  @Override
  protected CellarClient.Builder configure(CellarClient.Builder client) {
    return ClientLink.configure(client);
  }

  @Override
  protected int run() throws IOException {
    try (BackupDisplay display = new BackupDisplay(terminal)) {
      display.conclude("Backed up", Backup.run(new ClientLink(client), folder, display), json());
    }
    return 0;
  }
}
