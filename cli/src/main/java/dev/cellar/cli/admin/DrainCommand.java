package dev.cellar.cli.admin;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.cli.Terminal;
import dev.cellar.client.ApiRequest;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Json;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "drain",
    description = {
      "Remove a node, or a whole shard and its voters, without loss.",
      "Each drained node exits by itself. A drain that would break replication is refused."
    })
public final class DrainCommand extends AdminCommand {
  @Parameters(paramLabel = "NODE|SHARD", description = "A node's id or address, or a shard's id.")
  String name;

  @Option(names = "--cancel", description = "Stop a drain that has not ended.")
  boolean cancel;

  @Override
  protected boolean printsAfterChange() {
    return true;
  }

  @Override
  Json send(CellarClient client, Terminal terminal) {
    String kind = name.matches("s[0-9]+") ? "shards" : "nodes";
    return client.call(ApiRequest.of(cancel ? "DELETE" : "PUT", kind, name, "drain"));
  }

  @Override
  void print(JsonNode reply, Terminal terminal) {
    terminal.print(
        reply.path("id").asText()
            + (cancel ? " stays" : " is draining; 'cellar plan' shows what is left to do"));
  }
}
