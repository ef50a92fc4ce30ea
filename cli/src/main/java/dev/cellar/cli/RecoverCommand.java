package dev.cellar.cli;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.client.ApiRequest;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Json;
import java.time.Duration;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "recover",
    description = {
      "Rebuild a shard that has lost its majority, from a survivor.",
      "Its latest writes may be lost. Bring its nodes back instead if you can."
    })
final class RecoverCommand extends AdminCommand {
  @Parameters(paramLabel = "SHARD", description = "The shard's id, or 'catalog'.")
  String shard;

  @Option(names = "--dry-run", description = "Only say what may be lost.")
  boolean dryRun;

  @Option(
      names = {"-y", "--yes"},
      description = "Do not ask first.")
  boolean yes;

  @Override
  Json send(CellarClient client, Terminal terminal) {
    Json preview = client.call(ApiRequest.of("GET", "shards", shard, "recovery"));
    if (dryRun) {
      return preview;
    }
    terminal.confirm("Rebuild " + describe(preview.tree()) + ". Go on?", yes);
    return client.call(
        ApiRequest.of("POST", "shards", shard, "recovery").holdTime(Duration.ofSeconds(10)));
  }

  @Override
  void print(JsonNode recovery, Terminal terminal) {
    terminal.print((dryRun ? "Would rebuild " : "Rebuilding ") + describe(recovery));
  }

  private String describe(JsonNode recovery) {
    return "%s from %s: %s"
        .formatted(shard, recovery.path("survivor").asText(), recovery.path("mayLose").asText());
  }
}
