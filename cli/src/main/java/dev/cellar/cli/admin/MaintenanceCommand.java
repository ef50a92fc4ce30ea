package dev.cellar.cli.admin;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.cli.Terminal;
import dev.cellar.client.ApiRequest;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Json;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "maintenance", description = "Keep a node from being replaced during planned work.")
public final class MaintenanceCommand extends AdminCommand {
  @Parameters(paramLabel = "NODE", description = "The node's id or address.")
  String node;

  @Option(names = "--for", paramLabel = "DURATION", description = "For how long. Default: 1h.")
  String duration = "1h";

  @Option(names = "--end", description = "End it now.")
  boolean end;

  @Override
  protected boolean printsAfterChange() {
    return true;
  }

  @Override
  Json send(CellarClient client, Terminal terminal) {
    return client.call(
        end
            ? ApiRequest.of("DELETE", "nodes", node, "maintenance")
            : ApiRequest.of("PUT", "nodes", node, "maintenance")
                .body(Json.from(Map.of("for", duration))));
  }

  @Override
  void print(JsonNode reply, Terminal terminal) {
    terminal.print(
        reply.path("id").asText()
            + (end
                ? " is not in maintenance"
                : " will not be replaced before " + reply.path("maintenanceUntil").asText()));
  }
}
