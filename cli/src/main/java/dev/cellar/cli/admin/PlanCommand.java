package dev.cellar.cli.admin;

import dev.cellar.api.Units;
import dev.cellar.api.admin.ClusterForecast;
import dev.cellar.api.admin.ClusterPlan;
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
  protected int run() {
    if (addNodes == null && loseRack == null && loseZone == null) {
      List<ClusterPlan.Step> steps = admin().plan().steps();
      return steps.isEmpty() ? show("There is nothing to do.") : show(() -> print(steps));
    }
    ClusterForecast forecast = admin().forecast(addNodes, loseRack, loseZone);
    return show(() -> {
      print(forecast.steps());
      terminal.print("");
      terminal.print(
          "Partitions moved: %d (%s). %s"
              .formatted(
                  forecast.moves(),
                  Units.roundedSize(forecast.movedBytes()),
                  forecast.complete() ? "In the end:" : "More would follow. So far:"));
      StatusCommand.print(forecast.outcome(), 0, terminal);
    });
  }

  private void print(List<ClusterPlan.Step> steps) {
    for (ClusterPlan.Step step : steps) {
      terminal.print((step.kind().equals("hold") ? "wait  " : "do    ") + step.detail());
    }
  }
}
