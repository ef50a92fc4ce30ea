package dev.cellar.cli.admin;

import dev.cellar.api.admin.ApiTokenChange;
import dev.cellar.api.admin.ApiTokenInfo;
import dev.cellar.cli.CommandException;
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
      "cellar token create NAME --role read|write|backup|admin [OPTIONS]",
      "       cellar token list [OPTIONS]",
      "       cellar token revoke NAME [OPTIONS]",
      "       cellar token reinstate NAME [OPTIONS]"
    })
public final class ApiTokenCommand extends AdminCommand {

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

  @Option(names = "--role", paramLabel = "ROLE", description = "read, write, backup or admin.")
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

  @Option(
      names = "--expires",
      paramLabel = "WHEN",
      description = "A lifetime such as 90d, or an RFC 3339 time. Default: never.")
  @Nullable String expires;

  @Option(
      names = "--aws",
      description = "Print it as variables, with its access key for DynamoDB's API.")
  boolean aws;

  @Override
  protected boolean printsAfterChange() {
    return verb != Verb.LIST;
  }

  @Override
  protected int run() {
    boolean limited = !datastores.isEmpty() || !queues.isEmpty() || expires != null;
    if (name.isEmpty() != (verb == Verb.LIST)
        || (verb == Verb.CREATE ? role == null : role != null || limited || aws)) {
      throw usage("create takes a name and --role, revoke and reinstate a name, and list nothing");
    }
    return switch (verb) {
      case LIST -> {
        // One page holds the most that a cluster can have.
        List<ApiTokenInfo> tokens = admin().tokens().page(null).items();
        yield show(() -> list(tokens));
      }
      case CREATE ->
          showChange(
              admin()
                  .createToken(
                      name,
                      Objects.requireNonNull(role),
                      datastores.isEmpty() ? null : datastores,
                      queues.isEmpty() ? null : queues,
                      expires));
      case REVOKE -> showChange(admin().revokeToken(name));
      case REINSTATE -> showChange(admin().reinstateToken(name));
    };
  }

  private int showChange(ApiTokenChange change) {
    String done = name + (verb == Verb.REVOKE ? " is revoked" : " is reinstated");
    boolean keyed = change.accessKeyId() != null;
    if (aws && keyed) {
      show(() -> printVariables(change));
    } else {
      show(Objects.requireNonNullElse(change.token(), done));
    }
    if (!json() && !change.unconfirmed().isEmpty()) {
      terminal.note("These nodes may not know yet: " + String.join(", ", change.unconfirmed()));
    }
    if (aws && !keyed) {
      throw new CommandException(
          "the token was created with no access key, since the node's credentials have no"
              + " signing.key; 'cellar credentials DIR' adds one");
    }
    return 0;
  }

  private void printVariables(ApiTokenChange change) {
    terminal.print("CELLAR_TOKEN=" + change.token());
    terminal.print("AWS_ACCESS_KEY_ID=" + change.accessKeyId());
    terminal.print("AWS_SECRET_ACCESS_KEY=" + change.secretAccessKey());
  }

  private void list(List<ApiTokenInfo> tokens) {
    var table = terminal.table("NAME", "ROLE", "DATASTORES", "QUEUES", "CREATED", "EXPIRES");
    for (ApiTokenInfo token : tokens) {
      boolean all = token.datastores().isEmpty() && token.queues().isEmpty();
      table.row(
          token.name(),
          token.role() + (token.suspended() ? " (suspended)" : ""),
          all ? "(all)" : String.join(", ", token.datastores()),
          all ? "(all)" : String.join(", ", token.queues()),
          token.created(),
          Objects.requireNonNullElse(token.expires(), "never")
              + (token.expired() ? " (expired)" : ""));
    }
    table.print();
  }
}
