package dev.cellar.cli.admin;

import dev.cellar.api.admin.SplitResult;
import dev.cellar.cli.ClientCommand;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "split", description = "Cut a partition in two. No data is copied.")
public final class SplitCommand extends AdminCommand implements ClientCommand.Mutating {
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
