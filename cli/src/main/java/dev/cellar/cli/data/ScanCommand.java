package dev.cellar.cli.data;

import dev.cellar.cli.AsOfOption;
import dev.cellar.cli.CellOutput;
import dev.cellar.cli.ClientCommand;
import dev.cellar.cli.ConsistencyOption;
import dev.cellar.client.Cell;
import dev.cellar.client.Datastore;
import dev.cellar.client.ScanOptions;
import java.util.Iterator;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "scan",
    description = {
      "List the live cells of a datastore, or of one row.",
      "The table shows the start of each body; --json prints whole cells, one a line."
    })
public final class ScanCommand extends ClientCommand {
  @Parameters(index = "0", paramLabel = "DATASTORE", description = "The datastore's name.")
  String name;

  @Parameters(index = "1", arity = "0..1", paramLabel = "ROW", description = "List only this row.")
  @Nullable String row;

  @Option(
      names = "--from",
      paramLabel = "KEY",
      description = "Start at this row key (range datastores), or with ROW at this column.")
  @Nullable String from;

  @Option(names = "--to", paramLabel = "KEY", description = "Stop before this row key or column.")
  @Nullable String to;

  @Mixin LimitOption limit;
  @Mixin AsOfOption asOf;
  @Mixin ConsistencyOption reads;

  @Override
  protected int run() {
    Datastore datastore = reads.open(client, name);
    Iterator<Cell> cells =
        limit.apply(
            ScanOptions.ALL.consistency(reads.consistency).from(from).to(to).asOf(asOf.time),
            options -> row == null ? datastore.scan(options) : datastore.row(row, options));
    CellOutput.print(cells, json(), terminal);
    return 0;
  }
}
