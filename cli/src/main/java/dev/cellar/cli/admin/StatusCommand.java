package dev.cellar.cli.admin;

import dev.cellar.api.Units;
import dev.cellar.api.admin.ClusterReport;
import dev.cellar.cli.Terminal;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;

@Command(
    name = "status",
    description = {
      "Show the cluster's nodes, shards and warnings.",
      "Exits with 1 when unhealthy."
    })
public final class StatusCommand extends AdminCommand {
  @Override
  protected int run() {
    ClusterReport status = admin().status();
    show(() -> print(status, status.moves().size(), terminal));
    return status.healthy() ? 0 : 1;
  }

  static void print(ClusterReport status, int moves, Terminal terminal) {
    terminal.print(
        "Cluster " + status.cluster() + (status.healthy() ? " is healthy" : " is not healthy"));
    terminal.print("Feature level: " + status.level());
    for (ClusterReport.Warning warning : status.warnings()) {
      terminal.print("Warning (" + warning.code() + "): " + warning.detail());
    }
    if (moves > 0) {
      terminal.print("Partitions on the move: " + moves);
    }
    terminal.print("");
    var nodes =
        terminal.table(
            "NODE", "ADDRESS", "STATE", "SHARD", "ROLE", "RACK", "ENGINE", "VERSION", "LEVELS");
    for (ClusterReport.Node node : status.nodes()) {
      nodes.row(
          node.id(),
          node.address(),
          node.state(),
          node.shard(),
          node.role(),
          node.rack(),
          node.engine(),
          node.version(),
          span(node.levels()));
    }
    nodes.print();
    terminal.print("");
    var shards = terminal.table("SHARD", "LEADER", "VOTERS", "STANDBYS", "PARTITIONS", "SIZE");
    for (ClusterReport.Shard shard : status.shards()) {
      shards.row(
          shard.id(),
          shard.leader(),
          shard.voters(),
          shard.standbys(),
          shard.partitions(),
          Units.roundedSize(shard.bytes()));
    }
    shards.print();
    long leaderless = status.nodes().stream().mapToLong(ClusterReport.Node::leaderlessBytes).sum();
    if (leaderless > 0) {
      terminal.print("");
      terminal.print(
          "Leaderless datastores: " + Units.roundedSize(leaderless) + ", counting every copy");
    }
  }

  private static @Nullable String span(ClusterReport.@Nullable Levels levels) {
    if (levels == null) {
      return null;
    }
    return levels.lowest() + (levels.lowest() == levels.highest() ? "" : "-" + levels.highest());
  }
}
