package dev.cellar.cli.admin;

import dev.cellar.api.admin.ClusterReport;
import dev.cellar.cli.ConfirmOption;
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
public final class FinalizeUpgradeCommand extends AdminCommand {
  @Mixin ConfirmOption confirmation;

  private boolean raised;

  @Override
  protected boolean printsAfterChange() {
    return raised;
  }

  /** It aims at the newest node's level, so that the refusal names the nodes that are behind. */
  @Override
  protected int run() {
    ClusterReport status = admin().status();
    int target =
        status.nodes().stream()
            .map(ClusterReport.Node::levels)
            .filter(Objects::nonNull)
            .map(ClusterReport.Levels::highest)
            .reduce(status.level(), Math::max);
    if (target > status.level()) {
      confirmation.ask(
          "Raise the feature level from %d to %d? Nodes cannot be rolled back afterwards."
              .formatted(status.level(), target));
      admin().raiseLevel(target);
      raised = true;
    }
    String done = "The cluster is at feature level " + target + (raised ? "." : " already.");
    return report(Map.of("level", target), done);
  }
}
