package dev.cellar.cli.admin;

import dev.cellar.api.admin.ApiTokenChange;
import dev.cellar.api.admin.ApiTokenInfo;
import dev.cellar.cli.Terminal;
import dev.cellar.cli.TextTable;
import dev.cellar.client.ClusterAdmin;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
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
public final class ApiTokenCommand extends AdminCommand<ApiTokenCommand.TokenResult> {

  record TokenResult(List<ApiTokenInfo> tokens, @Nullable ApiTokenChange change) {}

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
  TokenResult send(ClusterAdmin admin, Terminal terminal) {
    boolean limited = !datastores.isEmpty() || !queues.isEmpty();
    if (name.isEmpty() != (verb == Verb.LIST)
        || (verb == Verb.CREATE ? role == null : role != null || limited)) {
      throw usage("create takes a name and --role, revoke and reinstate a name, and list nothing");
    }
    return switch (verb) {
      case LIST ->
          new TokenResult(
              admin.tokens().page(null).items(),
              null); // One page holds the most that a cluster can have.
      case CREATE ->
          new TokenResult(
              List.of(),
              admin.createToken(
                  name,
                  Objects.requireNonNull(role),
                  datastores.isEmpty() ? null : datastores,
                  queues.isEmpty() ? null : queues));
      case REVOKE -> new TokenResult(List.of(), admin.revokeToken(name));
      case REINSTATE -> new TokenResult(List.of(), admin.reinstateToken(name));
    };
  }

  @Override
  void print(TokenResult answer, Terminal terminal) {
    ApiTokenChange change = answer.change;
    if (change == null) {
      list(answer.tokens, terminal);
      return;
    }
    String done = name + (verb == Verb.REVOKE ? " is revoked" : " is reinstated");
    terminal.print(Objects.requireNonNullElse(change.token(), done));
    if (!change.unconfirmed().isEmpty()) {
      terminal.note("These nodes may not know yet: " + String.join(", ", change.unconfirmed()));
    }
  }

  private static void list(List<ApiTokenInfo> tokens, Terminal terminal) {
    TextTable table = new TextTable(terminal, "NAME", "ROLE", "DATASTORES", "QUEUES", "CREATED");
    for (ApiTokenInfo token : tokens) {
      boolean all = token.datastores().isEmpty() && token.queues().isEmpty();
      table.row(
          token.name(),
          token.role() + (token.suspended() ? " (suspended)" : ""),
          all ? "(all)" : String.join(", ", token.datastores()),
          all ? "(all)" : String.join(", ", token.queues()),
          token.created());
    }
    table.print();
  }
}
