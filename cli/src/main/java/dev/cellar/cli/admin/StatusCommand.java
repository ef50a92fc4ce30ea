package dev.cellar.cli.admin;

import dev.cellar.api.Units;
import dev.cellar.cli.ClientCommand;
import dev.cellar.cli.Terminal;
import dev.cellar.cli.TextTable;
import dev.cellar.client.ApiRequest;
import dev.cellar.client.CellarClient;
import dev.cellar.client.ClusterStatus;
import dev.cellar.client.Json;
import picocli.CommandLine.Command;

@Command(
    name = "status",
    description = {
      "Show the cluster's nodes, shards and warnings.",
      "Exits with 1 when unhealthy."
    })
public final class StatusCommand extends ClientCommand {
  @Override
  protected int run(CellarClient client, Terminal terminal) {
    Json reply = client.call(ApiRequest.of("GET", "cluster"));
    ClusterStatus status = reply.as(ClusterStatus.class);
    if (json()) {
      terminal.printJson(reply.text());
    } else {
      print(status, reply.tree().path("moves").size(), terminal);
    }
    return status.healthy() ? 0 : 1;
  }

  static void print(ClusterStatus status, int moves, Terminal terminal) {
    terminal.print(
        "Cluster " + status.cluster() + (status.healthy() ? " is healthy" : " is not healthy"));
    for (ClusterStatus.Warning warning : status.warnings()) {
      terminal.print("Warning (" + warning.code() + "): " + warning.detail());
    }
    if (moves > 0) {
      terminal.print("Partitions on the move: " + moves);
    }
    terminal.print("");
    TextTable nodes =
        new TextTable(terminal, "NODE", "ADDRESS", "STATE", "SHARD", "ROLE", "RACK", "ENGINE");
    for (ClusterStatus.Node node : status.nodes()) {
      nodes.row(
          node.id(),
          node.address(),
          node.state(),
          node.shard(),
          node.role(),
          node.rack(),
          node.engine());
    }
    nodes.print();
    terminal.print("");
    TextTable shards =
        new TextTable(terminal, "SHARD", "LEADER", "VOTERS", "STANDBYS", "PARTITIONS", "SIZE");
    for (ClusterStatus.Shard shard : status.shards()) {
      shards.row(
          shard.id(),
          shard.leader(),
          shard.voters(),
          shard.standbys(),
          shard.partitions(),
          Units.roundedSize(shard.bytes()));
    }
    shards.print();
    long leaderless = status.nodes().stream().mapToLong(ClusterStatus.Node::leaderlessBytes).sum();
    if (leaderless > 0) {
      terminal.print("");
      terminal.print(
          "Leaderless datastores: " + Units.roundedSize(leaderless) + ", counting every copy");
    }
  }
}
