package dev.cellar.cli.data;

import dev.cellar.api.Units;
import dev.cellar.cli.CellOutput;
import dev.cellar.cli.ClientCommand;
import dev.cellar.cli.ConfirmOption;
import dev.cellar.client.ApiRequest;
import dev.cellar.client.DatastoreInfo;
import dev.cellar.client.Json;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The commands that create, list and drop datastores. */
public final class DatastoreCommands {
  private DatastoreCommands() {}

  @Command(
      name = "create",
      description = {"Create a datastore.", "It is no error if one exists with the same settings."},
      footer = "%nExample:%n  cellar create events --partitioning range --shard-key-delimiter /")
  public static final class Create extends ClientCommand implements ClientCommand.Mutating {
    @Parameters(
        paramLabel = "DATASTORE",
        description = "Up to 64 letters, digits, dots, dashes and underscores.")
    String name;

    @Option(
        names = "--partitioning",
        paramLabel = "KIND",
        description =
            "hash (default) spreads rows evenly, range keeps their order, lookup places each.")
    @Nullable String partitioning;

    @Option(names = "--partitions", paramLabel = "N", description = "How many to start with.")
    @Nullable Integer partitions;

    @Option(
        names = "--shard-key-delimiter",
        paramLabel = "TEXT",
        description = "Keep rows together whose keys agree up to this text.")
    @Nullable String shardKeyDelimiter;

    @Option(
        names = "--split-size",
        paramLabel = "SIZE",
        description = "Split a partition at this size, such as 512MiB, or off.")
    @Nullable String splitSize;

    @Option(
        names = "--ttl",
        paramLabel = "DURATION",
        description = "The lifetime of a write that names none, such as 7d. Default: no limit.")
    @Nullable String ttl;

    @Option(
        names = "--keep-versions",
        paramLabel = "N",
        description = "How many versions of a cell to keep. Default: all.")
    @Nullable Integer keepVersions;

    @Option(
        names = "--keep-for",
        paramLabel = "DURATION",
        description =
            "How long to keep replaced versions and deletes, such as 7d. Default: for ever.")
    @Nullable String keepFor;

    @Option(
        names = "--mode",
        paramLabel = "MODE",
        description =
            "leader (default) orders all writes; leaderless stays writable in a minority.")
    @Nullable String mode;

    @Option(
        names = {"-n", "--n"},
        paramLabel = "N",
        description = "Leaderless: how many replicas. Default: 3.")
    @Nullable Integer n;

    @Option(
        names = {"-r", "--r"},
        paramLabel = "N",
        description = "Leaderless: how many replicas a read needs. Default: a majority.")
    @Nullable Integer r;

    @Option(
        names = {"-w", "--w"},
        paramLabel = "N",
        description = "Leaderless: how many replicas a write needs. Default: a majority.")
    @Nullable Integer w;

    @Override
    protected int run() {
      Map<String, @Nullable Object> settings = new LinkedHashMap<>();
      settings.put("partitioning", partitioning);
      settings.put("partitions", partitions);
      settings.put("shardKeyDelimiter", shardKeyDelimiter);
      settings.put("splitSize", splitSize);
      settings.put("ttl", ttl);
      settings.put("keepVersions", keepVersions);
      settings.put("keepFor", keepFor);
      settings.put("mode", mode);
      settings.put("n", n);
      settings.put("r", r);
      settings.put("w", w);
      settings.values().removeIf(Objects::isNull);
      Json created =
          client.call(ApiRequest.of("PUT", "datastores", name).body(Json.from(settings)));
      DatastoreInfo info = created.as(DatastoreInfo.class);
      String mode = info.leaderless() ? ", " + ListAll.mode(info) : "";
      return report(
          created,
          "%s is ready (partitioning: %s, partitions: %s%s)"
              .formatted(info.name(), info.partitioning(), info.partitions(), mode));
    }
  }

  @Command(name = "list", description = "List the datastores.")
  public static final class ListAll extends ClientCommand {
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
            kept(info),
            Units.sizeIfKnown(info.bytes()),
            mode(info));
      }
      table.print();
      return 0;
    }

    private static String kept(DatastoreInfo info) {
      String versions = Objects.toString(info.keepVersions(), "all");
      return info.keepFor() == null ? versions : versions + " for " + info.keepFor();
    }

    static String mode(DatastoreInfo info) {
      return info.leaderless()
          ? "leaderless n=%s r=%s w=%s".formatted(info.n(), info.r(), info.w())
          : info.mode();
    }
  }

  @Command(name = "drop", description = "Destroy a datastore and every version of its cells.")
  public static final class Drop extends ClientCommand implements ClientCommand.Mutating {
    @Parameters(paramLabel = "DATASTORE", description = "The datastore's name.")
    String name;

    @Mixin ConfirmOption confirmation;

    @Override
    protected int run() {
      String size = Units.sizeIfKnown(client.describeDatastore(name).bytes());
      confirmation.ask("Destroy " + name + " (size: " + size + ") for good?");
      client.dropDatastore(name);
      return report(Map.of("dropped", name), "Dropped " + name);
    }
  }
}
