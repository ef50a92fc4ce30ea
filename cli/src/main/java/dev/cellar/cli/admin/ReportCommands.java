package dev.cellar.cli.admin;

import dev.cellar.api.Units;
import dev.cellar.api.admin.ClusterForecast;
import dev.cellar.api.admin.ClusterPlan;
import dev.cellar.api.admin.ClusterReport;
import dev.cellar.api.admin.ReserveInfo;
import dev.cellar.cli.Terminal;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The commands that show the cluster and its orchestrator, and change nothing. */
public final class ReportCommands {
  private ReportCommands() {}

  @Command(
      name = "status",
      description = {
        "Show the cluster's nodes, shards and warnings.",
        "Exits with 1 when unhealthy."
      })
  public static final class Status extends AdminCommand {
    @Override
    protected int run() {
      ClusterReport status = admin().status();
      show(() -> print(status, status.moves().size(), terminal));
      return status.healthy() ? 0 : 1;
    }

    static void print(ClusterReport status, int moves, Terminal terminal) {
      terminal.print(
          "Cluster " + status.cluster() + (status.healthy() ? " is healthy" : " is not healthy"));
      if (status.level() > 0) { // Release 0.1.0 reports none.
        terminal.print("Feature level: " + status.level());
        terminal.print("Last backup: " + describe(status.backup()));
      }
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
            Units.sizeIfKnown(shard.bytes()));
      }
      shards.print();
      long leaderless =
          status.nodes().stream().mapToLong(ClusterReport.Node::leaderlessBytes).sum();
      if (leaderless > 0) {
        terminal.print("");
        terminal.print(
            "Leaderless datastores: " + Units.roundedSize(leaderless) + ", counting every copy");
      }
    }

    private static String describe(ClusterReport.@Nullable Backup backup) {
      if (backup == null) {
        return "none";
      }
      long age = backup.ageSeconds();
      long unit = age < 120 ? 1 : age < 7200 ? 60 : 3600;
      return "%s ago, up to %s"
          .formatted(Units.DURATION.format(age / unit * unit * 1_000_000), backup.time());
    }

    private static @Nullable String span(ClusterReport.@Nullable Levels levels) {
      if (levels == null) {
        return null;
      }
      return levels.lowest() + (levels.lowest() == levels.highest() ? "" : "-" + levels.highest());
    }
  }

  @Command(
      name = "plan",
      description = {
        "Show what the orchestrator does next and why, or why nothing can happen.",
        "With a what-if, show all that would follow. Nothing is changed."
      })
  public static final class Plan extends AdminCommand {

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
        Status.print(forecast.outcome(), 0, terminal);
      });
    }

    private void print(List<ClusterPlan.Step> steps) {
      for (ClusterPlan.Step step : steps) {
        terminal.print((step.kind().equals("hold") ? "wait  " : "do    ") + step.detail());
      }
    }
  }

  @Command(
      name = "reserve",
      description = "Show the reserve of nodes, and how 'auto' is worked out.")
  public static final class Reserve extends AdminCommand {
    @Override
    protected int run() {
      ReserveInfo reserve = admin().reserve();
      return show(() -> print(reserve));
    }

    private void print(ReserveInfo reserve) {
      terminal.print(
          "Reserve (%s): %s wanted, %s available"
              .formatted(reserve.reserve(), reserve.wanted(), reserve.available()));
      terminal.print("");
      terminal.print(
          "A node fails with a chance of %s a year and takes %s to replace, so it is out %s of the time."
              .formatted(
                  percent(reserve.failureRate(), 2),
                  reserve.replaceTime(),
                  percent(reserve.outChance(), 4)));
      terminal.print(
          "With %s voters, 'auto' is the least reserve that covers all nodes out at once with a chance of %s."
              .formatted(reserve.voters(), percent(reserve.confidence(), 2)));
      terminal.print("");
      var table = terminal.table("RESERVE", "COVERS");
      for (ReserveInfo.Coverage row : reserve.coverage()) {
        boolean auto = row.reserve() == reserve.auto();
        table.row(row.reserve(), percent(row.chance(), 6) + (auto ? "  auto" : ""));
      }
      table.print();
    }

    private static String percent(double share, int decimals) {
      return String.format(Locale.ROOT, "%." + decimals + "f%%", 100 * share);
    }
  }
}
