package dev.cellar.cli.admin;

import dev.cellar.cli.ClientCommand;
import dev.cellar.cli.Terminal;
import dev.cellar.client.CellarClient;
import dev.cellar.client.ClusterAdmin;
import dev.cellar.client.Json;

/**
 * A command that makes admin calls, and prints the last reply as it came or its result for people.
 */
abstract class AdminCommand<T> extends ClientCommand {
  private Json reply = Json.NULL;

  abstract T send(ClusterAdmin admin, Terminal terminal);

  abstract void print(T result, Terminal terminal);

  /** What {@code --json} prints. */
  Json asJson(T result) {
    return reply;
  }

  int exitCode(T result) {
    return 0;
  }

  @Override
  protected final int run(CellarClient client, Terminal terminal) {
    T result = send(client.admin().onReply(latest -> reply = latest), terminal);
    if (json()) {
      terminal.printJson(asJson(result).text());
    } else {
      print(result, terminal);
    }
    return exitCode(result);
  }
}
