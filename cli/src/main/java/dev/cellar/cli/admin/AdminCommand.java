package dev.cellar.cli.admin;

import dev.cellar.cli.ClientCommand;
import dev.cellar.client.ClusterAdmin;
import dev.cellar.client.Json;

/** A command that makes admin calls. With {@code --json} it prints the last reply as it came. */
abstract class AdminCommand extends ClientCommand {
  private Json reply = Json.NULL;

  final ClusterAdmin admin() {
    return client.admin().onReply(latest -> reply = latest);
  }

  /** Prints the last reply, or else a line for people. Returns exit code 0. */
  final int show(String forPeople) {
    return report(reply, forPeople);
  }

  /** The same, for output of several lines. */
  final int show(Runnable forPeople) {
    if (json()) {
      terminal.printJson(reply.text());
    } else {
      forPeople.run();
    }
    return 0;
  }
}
