package dev.cellar.cli.data;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.api.Limits;
import dev.cellar.cli.CellOutput;
import dev.cellar.cli.ClientCommand;
import dev.cellar.cli.CommandException;
import dev.cellar.cli.Terminal;
import dev.cellar.cli.TextTable;
import dev.cellar.client.ApiRequest;
import dev.cellar.client.Json;
import dev.cellar.client.WriteOptions;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "transact",
    description = {
      "Run up to " + Limits.MAX_TRANSACTION_OPERATIONS + " operations, all or none.",
      "They are a JSON list, or {\"operations\":[...]} as in the HTTP API."
    },
    footer = {
      "%nExample:",
      "  echo '[{\"op\":\"put\",\"datastore\":\"trips\",\"row\":\"t1\",\"column\":\"BASE\",\"body\":{}},",
      "         {\"op\":\"send\",\"queue\":\"receipts\",\"body\":\"t1\"}]' | cellar transact"
    })
public final class TransactCommand extends ClientCommand {
  private static final Set<String> READS = Set.of("get", "check");

  @Parameters(
      arity = "0..1",
      paramLabel = "FILE",
      description = "Holds the operations. With - or nothing, they are read from standard input.")
  Path file = Path.of("-");

  @Option(
      names = "--idempotency-key",
      paramLabel = "KEY",
      description = "For 24 hours, repeating the command with this key writes nothing more.")
  @Nullable String idempotencyKey;

  private boolean writes;

  @Override
  protected boolean printsAfterChange() {
    return writes;
  }

  /** The operations go to the node as they are written, so that bodies keep their bytes. */
  @Override
  protected int run() throws IOException {
    String key = WriteOptions.NONE.idempotencyKey(idempotencyKey).idempotencyKey();
    Json given = file.toString().equals("-") ? terminal.readJson("-") : Terminal.readJson(file);
    JsonNode tree = given.tree();
    JsonNode operations = tree.isArray() ? tree : tree.path("operations");
    if (!operations.isArray()) {
      throw new CommandException("expected a list of operations, or {\"operations\":[...]}");
    }
    writes =
        tree.has("once")
            || !operations.valueStream().allMatch(it -> READS.contains(it.path("op").asText()));
    Json answer =
        client.call(
            ApiRequest.of("POST", "transactions")
                .body(tree.isArray() ? Json.parse("{\"operations\":" + given.text() + "}") : given)
                .header("Idempotency-Key", key)
                .header("Cellar-Request-Id", key == null ? UUID.randomUUID().toString() : null)
                .effect(writes ? ApiRequest.Effect.IDEMPOTENT : ApiRequest.Effect.NONE));
    if (json()) {
      terminal.printJson(answer.text());
    } else if (answer.tree().has("earlier")) {
      terminal.print("An earlier delivery of this change has done it");
    } else {
      show(operations, answer.tree());
    }
    return 0;
  }

  private void show(JsonNode operations, JsonNode answer) {
    TextTable table = terminal.table("OP", "TARGET", "RESULT");
    for (int i = 0; i < operations.size(); i++) {
      JsonNode operation = operations.get(i);
      table.row(
          operation.path("op").asText(),
          target(operation),
          outcome(answer.path("results").path(i)));
    }
    table.print();
    String verb = writes ? "Committed at " : "Read at ";
    terminal.print(
        verb
            + answer.path("time").asText()
            + (answer.path("repeated").asBoolean() ? " (by an earlier request)" : ""));
  }

  private static String target(JsonNode operation) {
    return operation.has("queue")
        ? operation.path("queue").asText()
        : String.join(
            " ",
            operation.path("datastore").asText(),
            operation.path("row").asText(),
            operation.path("column").asText());
  }

  private static String outcome(JsonNode result) {
    if (result.has("cell")) {
      return CellOutput.preview(result.path("cell").path("body").toString());
    }
    if (result.has("version")) {
      return "version "
          + result.path("version")
          + (result.has("body") ? ": " + CellOutput.preview(result.path("body").toString()) : "");
    }
    return result.has("id")
        ? "message " + result.path("id").asText()
        : result.path("code").asText("ok");
  }
}
