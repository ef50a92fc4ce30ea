package dev.cellar.cli.data;

import dev.cellar.api.Units;
import dev.cellar.cli.CellOutput;
import dev.cellar.cli.ClientCommand;
import dev.cellar.client.ApiRequest;
import dev.cellar.client.DatastoreInfo;
import dev.cellar.client.Json;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;

@Command(name = "list", description = "List the datastores.")
public final class ListCommand extends ClientCommand {
  @Override
  protected int run() {
    if (json()) {
      terminal.printJson(
          client.list(ApiRequest.of("GET", "datastores"), "datastores", Json::text).stream()
              .collect(Collectors.joining(",", "{\"datastores\":[", "]}")));
      return 0;
    }
    var table =
        terminal.table(
            "NAME", "PARTITIONING", "PARTITIONS", "DELIMITER", "TTL", "KEEP", "SIZE", "MODE");
    for (DatastoreInfo info : client.listDatastores()) {
      table.row(
          info.name(),
          info.partitioning(),
          info.partitions(),
          info.shardKeyDelimiter() == null ? null : CellOutput.quote(info.shardKeyDelimiter()),
          info.ttl(),
          info.keepVersions() == null ? "all" : info.keepVersions(),
          Units.roundedSize(info.bytes()),
          mode(info));
    }
    table.print();
    return 0;
  }

  static String mode(DatastoreInfo info) {
    return info.leaderless()
        ? "leaderless n=%s r=%s w=%s".formatted(info.n(), info.r(), info.w())
        : info.mode();
  }
}
