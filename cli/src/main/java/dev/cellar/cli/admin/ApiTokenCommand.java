package dev.cellar.cli.admin;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.cli.Terminal;
import dev.cellar.cli.TextTable;
import dev.cellar.client.ApiRequest;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Json;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;

@Command(
    name = "token",
    description = {
      "Create, list, revoke or reinstate API tokens.",
      "A new token is printed once. For the first one, use --credentials."
    },
    customSynopsis = {
      "cellar token create NAME --role read|write|admin [OPTIONS]",
      "       cellar token list [OPTIONS]",
      "       cellar token revoke NAME [OPTIONS]",
      "       cellar token reinstate NAME [OPTIONS]"
    })
public final class ApiTokenCommand extends AdminCommand {
  /** The cluster answers a change once its nodes have it. */
  private static final Duration SPREADING = Duration.ofSeconds(8);

  enum Verb {
    CREATE,
    LIST,
    REVOKE,
    REINSTATE
  }

  @Parameters(index = "0", paramLabel = "create|list|revoke|reinstate", description = "What to do.")
  Verb verb;

  @Parameters(index = "1", arity = "0..1", paramLabel = "NAME", description = "The token's name.")
  String name = "";

  @Option(names = "--role", paramLabel = "ROLE", description = "read, write or admin.")
  @Nullable String role;

  @Option(
      names = "--datastore",
      paramLabel = "NAME",
      description = "Limit it to this datastore. Repeat it for several.")
  List<String> datastores = List.of();

  @Option(
      names = "--queue",
      paramLabel = "NAME",
      description = "Limit it to this queue, beside any datastores. Repeat it for several.")
  List<String> queues = List.of();

  @Override
  protected boolean printsAfterChange() {
    return verb != Verb.LIST;
  }

  @Override
  Json send(CellarClient client, Terminal terminal) {
    if (name.isEmpty() != (verb == Verb.LIST)
        || (verb == Verb.CREATE
            ? role == null
            : role != null || !datastores.isEmpty() || !queues.isEmpty())) {
      throw new ParameterException(
          spec.commandLine(),
          "create takes a name and --role, revoke and reinstate a name, and list nothing");
    }
    return client.call(
        switch (verb) {
          case CREATE -> ApiRequest.of("POST", "tokens").body(wanted()).holdTime(SPREADING);
          case LIST -> ApiRequest.of("GET", "tokens").query("limit", "1000");
          case REVOKE -> ApiRequest.of("DELETE", "tokens", name).holdTime(SPREADING);
          case REINSTATE -> ApiRequest.of("POST", "tokens", name, "reinstate").holdTime(SPREADING);
        });
  }

  @Override
  void print(JsonNode reply, Terminal terminal) {
    switch (verb) {
      case CREATE -> terminal.print(reply.path("token").asText());
      case LIST -> list(reply.path("tokens"), terminal);
      case REVOKE -> terminal.print(name + " is revoked");
      case REINSTATE -> terminal.print(name + " is reinstated");
    }
    if (!reply.path("unconfirmed").isEmpty()) {
      terminal.note("These nodes may not know yet: " + joined(reply.path("unconfirmed")));
    }
  }

  private Json wanted() {
    Map<String, @Nullable Object> token = new HashMap<>();
    token.put("name", name);
    token.put("role", role);
    token.put("datastores", datastores.isEmpty() ? null : datastores);
    token.put("queues", queues.isEmpty() ? null : queues);
    return Json.from(token);
  }

  private static void list(JsonNode tokens, Terminal terminal) {
    TextTable table = new TextTable(terminal, "NAME", "ROLE", "DATASTORES", "QUEUES", "CREATED");
    for (JsonNode token : tokens) {
      boolean all = !token.has("datastores") && !token.has("queues");
      table.row(
          token.path("name").asText(),
          token.path("role").asText() + (token.has("suspended") ? " (suspended)" : ""),
          all ? "(all)" : joined(token.path("datastores")),
          all ? "(all)" : joined(token.path("queues")),
          token.path("created").asText());
    }
    table.print();
  }

  private static String joined(JsonNode names) {
    return names.valueStream().map(JsonNode::asText).collect(joining(", "));
  }
}
