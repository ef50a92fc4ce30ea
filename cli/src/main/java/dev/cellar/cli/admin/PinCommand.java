package dev.cellar.cli.admin;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.cli.Terminal;
import dev.cellar.client.ApiRequest;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Json;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;

@Command(name = "pin", description = "Put a shard key on a chosen shard and keep it there.")
public final class PinCommand extends AdminCommand {
  @Parameters(index = "0", paramLabel = "DATASTORE", description = "The datastore's name.")
  String datastore;

  @Parameters(
      index = "1",
      paramLabel = "KEY",
      description = "The shard key, or any row that has it.")
  String key;

  @Parameters(index = "2", arity = "0..1", paramLabel = "SHARD", description = "The shard's id.")
  @Nullable String shard;

  @Option(names = "--remove", description = "Unpin the key, and leave it to the balancer.")
  boolean remove;

  @Override
  protected boolean printsAfterChange() {
    return true;
  }

  @Override
  Json send(CellarClient client, Terminal terminal) {
    if (remove == (shard != null)) {
      throw new ParameterException(spec.commandLine(), "give either a shard or --remove");
    }
    return client.call(
        ApiRequest.of(remove ? "DELETE" : "PUT", "datastores", datastore, "pins", key)
            .body(shard == null ? null : Json.from(Map.of("shard", shard)))
            .holdTime(Duration.ofMinutes(2)));
  }

  @Override
  void print(JsonNode pin, Terminal terminal) {
    String owner = pin.path("shard").asText();
    terminal.print(
        remove
            ? key + " is not pinned"
            : key
                + " is pinned to "
                + shard
                + (owner.equals(shard) ? "" : ", and is moving there from " + owner));
  }
}
