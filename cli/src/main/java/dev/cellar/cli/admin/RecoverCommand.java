package dev.cellar.cli.admin;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.cli.ConfirmOption;
import dev.cellar.cli.Terminal;
import dev.cellar.client.ApiRequest;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Json;
import java.time.Duration;
import java.util.List;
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
  private static final Duration PATIENCE = Duration.ofSeconds(10);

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
  Json send(CellarClient client, Terminal terminal) {
    Json preview =
        client.call(ApiRequest.of("GET", "shards", shard, "recovery").holdTime(PATIENCE));
    if (dryRun) {
      return preview;
    }
    describe(preview.tree(), "About to rebuild").forEach(terminal::note);
    terminal.confirm(
        "Are the silent nodes stopped, and not just out of reach? Go on?", confirmation.yes);
    return client.call(ApiRequest.of("POST", "shards", shard, "recovery").holdTime(PATIENCE));
  }

  @Override
  void print(JsonNode recovery, Terminal terminal) {
    describe(recovery, dryRun ? "Would rebuild" : "Rebuilding").forEach(terminal::print);
  }

  private static List<String> describe(JsonNode recovery, String verb) {
    return recovery
        .path("groups")
        .valueStream()
        .map(it ->
            "%s %s from %s: %s"
                .formatted(
                    verb,
                    it.path("id").asText(),
                    it.path("survivor").asText(),
                    it.path("mayLose").asText()))
        .toList();
  }
}
