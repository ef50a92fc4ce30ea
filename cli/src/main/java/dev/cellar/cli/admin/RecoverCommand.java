package dev.cellar.cli.admin;

import dev.cellar.api.admin.RecoveryReport;
import dev.cellar.cli.ConfirmOption;
import java.util.function.Consumer;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "recover",
    description = {
      "Rebuild a shard that has lost its majority, from a survivor.",
      "Its latest writes may be lost. Bring its nodes back instead if you can."
    })
public final class RecoverCommand extends AdminCommand {

  @Parameters(paramLabel = "SHARD", description = "The shard's id, or 'catalog'.")
  String shard;

  @Option(names = "--dry-run", description = "Only say what may be lost.")
  boolean dryRun;

  @Mixin ConfirmOption confirmation;

  @Override
  protected boolean printsAfterChange() {
    return !dryRun;
  }

  @Override
  protected int run() {
    RecoveryReport preview = admin().previewRecovery(shard);
    if (dryRun) {
      return show(() -> describe(preview, "Would rebuild", terminal::print));
    }
    describe(preview, "About to rebuild", terminal::note);
    confirmation.ask("Are the silent nodes stopped, and not just out of reach? Go on?");
    RecoveryReport begun = admin().recover(shard);
    return show(() -> describe(begun, "Rebuilding", terminal::print));
  }

  private static void describe(RecoveryReport recovery, String verb, Consumer<String> line) {
    for (RecoveryReport.Group it : recovery.groups()) {
      line.accept("%s %s from %s: %s".formatted(verb, it.id(), it.survivor(), it.mayLose()));
    }
  }
}
