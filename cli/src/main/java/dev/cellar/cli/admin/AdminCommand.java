package dev.cellar.cli.admin;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.cli.ClientCommand;
import dev.cellar.cli.Terminal;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Json;

/** A command that gets one JSON reply, and prints it as it is or for people. */
abstract class AdminCommand extends ClientCommand {
  abstract Json send(CellarClient client, Terminal terminal);

  abstract void print(JsonNode reply, Terminal terminal);

  @Override
  protected final int run(CellarClient client, Terminal terminal) {
    Json reply = send(client, terminal);
    if (json()) {
      terminal.printJson(reply.text());
    } else {
      print(reply.tree(), terminal);
    }
    return 0;
  }
}
