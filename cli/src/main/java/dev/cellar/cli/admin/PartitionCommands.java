package dev.cellar.cli.admin;

import dev.cellar.api.admin.PinResult;
import dev.cellar.api.admin.SplitResult;
import dev.cellar.cli.ClientCommand;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The commands that cut and place partitions by hand. */
public final class PartitionCommands {
  private PartitionCommands() {}

  @Command(name = "split", description = "Cut a partition in two. No data is copied.")
  public static final class Split extends AdminCommand implements ClientCommand.Mutating {
    @Parameters(index = "0", paramLabel = "DATASTORE", description = "The datastore's name.")
    String datastore;

    @Parameters(
        index = "1",
        arity = "0..1",
        paramLabel = "PARTITION",
        description = "The id of the partition to cut at its median. Default: the largest.")
    @Nullable Long partition;

    @Option(
        names = "--at",
        paramLabel = "ROW",
        description = "Cut just below this row's shard key instead.")
    @Nullable String at;

    @Override
    protected int run() {
      SplitResult split = admin().split(datastore, partition, at);
      return show(
          "Split partition %s into %s and %s"
              .formatted(split.partition(), split.lower(), split.upper()));
    }
  }

  @Command(name = "pin", description = "Put a shard key on a chosen shard and keep it there.")
  public static final class Pin extends AdminCommand implements ClientCommand.Mutating {
    @Parameters(index = "0", paramLabel = "DATASTORE", description = "The datastore's name.")
    String datastore;

    @Parameters(
        index = "1",
        paramLabel = "KEY",
        description = "The shard key, or any row that has it.")
    String key;

    @Parameters(index = "2", arity = "0..1", paramLabel = "SHARD", description = "The shard's id.")
    @Nullable String shard;

    @Option(names = "--remove", description = "Unpin the key, and leave it to the balancer.")
    boolean remove;

    @Override
    protected int run() {
      if (remove == (shard != null)) {
        throw usage("give either a shard or --remove");
      }
      PinResult pin =
          shard == null ? admin().unpin(datastore, key) : admin().pin(datastore, key, shard);
      String moving = pin.shard().equals(shard) ? "" : ", and is moving there from " + pin.shard();
      return show(key + (remove ? " is not pinned" : " is pinned to " + shard + moving));
    }
  }
}
