package dev.cellar.cli.admin;

import dev.cellar.api.admin.ClusterReport;
import dev.cellar.cli.ConfirmOption;
import dev.cellar.cli.Terminal;
import dev.cellar.client.ClusterAdmin;
import dev.cellar.client.Json;
import java.util.Map;
import java.util.Objects;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "finalize-upgrade",
    description = {
      "Raise the cluster's feature level after an upgrade.",
      "Earlier versions cannot run in the cluster afterwards."
    })
public final class FinalizeUpgradeCommand extends AdminCommand<Integer> {
  @Mixin ConfirmOption confirmation;

  private boolean raised;

  @Override
  protected boolean printsAfterChange() {
    return raised;
  }

  /** It aims at the newest node's level, so that the refusal names the nodes that are behind. */
  @Override
  Integer send(ClusterAdmin admin, Terminal terminal) {
    ClusterReport status = admin.status();
    int target =
        status.nodes().stream()
            .map(ClusterReport.Node::levels)
            .filter(Objects::nonNull)
            .map(ClusterReport.Levels::highest)
            .reduce(status.level(), Math::max);
    if (target > status.level()) {
      terminal.confirm(
          "Raise the feature level from %d to %d? Nodes cannot be rolled back afterwards."
              .formatted(status.level(), target),
          confirmation.yes);
      admin.raiseLevel(target);
      raised = true;
    }
    return target;
  }

  @Override
  Json asJson(Integer level) {
    return Json.from(Map.of("level", level));
  }

  @Override
  void print(Integer level, Terminal terminal) {
    terminal.print("The cluster is at feature level " + level + (raised ? "." : " already."));
  }
}
