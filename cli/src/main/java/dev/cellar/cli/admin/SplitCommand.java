package dev.cellar.cli.admin;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.cli.Terminal;
import dev.cellar.client.ApiRequest;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Json;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "split", description = "Cut a partition in two. No data is copied.")
public final class SplitCommand extends AdminCommand {
  @Parameters(index = "0", paramLabel = "DATASTORE", description = "The datastore's name.")
  String datastore;

  @Parameters(
      index = "1",
      arity = "0..1",
      paramLabel = "PARTITION",
      description = "The id of the partition to cut at its median. Default: the largest.")
  @Nullable Long partition;

  @Option(
      names = "--at",
      paramLabel = "ROW",
      description = "Cut just below this row's shard key instead.")
  @Nullable String at;

  @Override
  protected boolean printsAfterChange() {
    return true;
  }

  @Override
  Json send(CellarClient client, Terminal terminal) {
    return client.call(
        ApiRequest.of("POST", "datastores", datastore, "split")
            .query("partition", partition)
            .query("at", at)
            .holdTime(Duration.ofMinutes(2)));
  }

  @Override
  void print(JsonNode split, Terminal terminal) {
    terminal.print(
        "Split partition %s into %s and %s"
            .formatted(split.path("partition"), split.path("lower"), split.path("upper")));
  }
}
