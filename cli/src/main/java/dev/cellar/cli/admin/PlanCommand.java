package dev.cellar.cli.admin;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.api.Units;
import dev.cellar.cli.Terminal;
import dev.cellar.client.ApiRequest;
import dev.cellar.client.CellarClient;
import dev.cellar.client.ClusterStatus;
import dev.cellar.client.Json;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "plan",
    description = {
      "Show what the orchestrator does next and why, or why nothing can happen.",
      "With a what-if, show all that would follow. Nothing is changed."
    })
public final class PlanCommand extends AdminCommand {
  @Option(
      names = {"--add-nodes", "--add"},
      paramLabel = "N",
      description = "What if N nodes joined?")
  @Nullable Integer addNodes;

  @Option(names = "--lose-rack", paramLabel = "RACK", description = "What if this rack died?")
  @Nullable String loseRack;

  @Option(names = "--lose-zone", paramLabel = "ZONE", description = "What if this zone died?")
  @Nullable String loseZone;

  @Override
  Json send(CellarClient client, Terminal terminal) {
    return client.call(
        ApiRequest.of("GET", "plan")
            .query("addNodes", addNodes)
            .query("loseRack", loseRack)
            .query("loseZone", loseZone)
            .holdTime(Duration.ofSeconds(10)));
  }

  @Override
  void print(JsonNode plan, Terminal terminal) {
    for (JsonNode step : plan.path("steps")) {
      boolean hold = step.path("kind").asText().equals("hold");
      terminal.print((hold ? "wait  " : "do    ") + step.path("detail").asText());
    }
    if (plan.path("steps").isEmpty() && !plan.has("outcome")) {
      terminal.print("There is nothing to do.");
    }
    if (plan.has("outcome")) {
      terminal.print("");
      terminal.print(
          "Partitions moved: %d (%s). %s"
              .formatted(
                  plan.path("moves").asInt(),
                  Units.roundedSize(plan.path("movedBytes").asLong()),
                  plan.path("complete").asBoolean()
                      ? "In the end:"
                      : "More would follow. So far:"));
      StatusCommand.print(Json.from(plan.path("outcome")).as(ClusterStatus.class), 0, terminal);
    }
  }
}
