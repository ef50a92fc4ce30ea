package dev.cellar.cli.admin;

import dev.cellar.api.Units;
import dev.cellar.api.admin.ClusterForecast;
import dev.cellar.api.admin.ClusterPlan;
import dev.cellar.cli.Terminal;
import dev.cellar.client.ClusterAdmin;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "plan",
    description = {
      "Show what the orchestrator does next and why, or why nothing can happen.",
      "With a what-if, show all that would follow. Nothing is changed."
    })
public final class PlanCommand extends AdminCommand<PlanCommand.PlanResult> {
  record PlanResult(List<ClusterPlan.Step> steps, @Nullable ClusterForecast forecast) {}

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
  PlanResult send(ClusterAdmin admin, Terminal terminal) {
    if (addNodes == null && loseRack == null && loseZone == null) {
      return new PlanResult(admin.plan().steps(), null);
    }
    ClusterForecast forecast = admin.forecast(addNodes, loseRack, loseZone);
    return new PlanResult(forecast.steps(), forecast);
  }

  @Override
  void print(PlanResult answer, Terminal terminal) {
    for (ClusterPlan.Step step : answer.steps) {
      terminal.print((step.kind().equals("hold") ? "wait  " : "do    ") + step.detail());
    }
    ClusterForecast forecast = answer.forecast;
    if (forecast != null) {
      terminal.print("");
      terminal.print(
          "Partitions moved: %d (%s). %s"
              .formatted(
                  forecast.moves(),
                  Units.roundedSize(forecast.movedBytes()),
                  forecast.complete() ? "In the end:" : "More would follow. So far:"));
      StatusCommand.print(forecast.outcome(), 0, terminal);
    } else if (answer.steps.isEmpty()) {
      terminal.print("There is nothing to do.");
    }
  }
}
