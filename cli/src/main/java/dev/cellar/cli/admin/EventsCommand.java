package dev.cellar.cli.admin;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.cli.Terminal;
import dev.cellar.cli.TextTable;
import dev.cellar.client.ApiRequest;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Json;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "events",
    description = "List what the orchestrator and operators did, oldest first.")
public final class EventsCommand extends AdminCommand {
  @Option(names = "--limit", paramLabel = "N", description = "Only the latest N. Default: 100.")
  int limit = 100;

  @Override
  Json send(CellarClient client, Terminal terminal) {
    return client.call(ApiRequest.of("GET", "events").query("limit", limit));
  }

  @Override
  void print(JsonNode page, Terminal terminal) {
    TextTable table = new TextTable(terminal, "TIME", "KIND", "DETAIL");
    for (JsonNode event : page.path("events").valueStream().toList().reversed()) {
      table.row(
          event.path("time").asText(), event.path("kind").asText(), event.path("detail").asText());
    }
    table.print();
  }
}
