package dev.cellar.cli.data;

import dev.cellar.cli.CellOutput;
import dev.cellar.cli.ClientCommand;
import dev.cellar.cli.ConsistencyOption;
import dev.cellar.client.Cell;
import dev.cellar.client.ScanOptions;
import java.util.Iterator;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "history",
    description = {
      "List a cell's versions, newest first.",
      "The table shows the start of each body; --json prints whole cells, one a line."
    })
public final class HistoryCommand extends ClientCommand {
  @Mixin CellName cell;
  @Mixin LimitOption limit;
  @Mixin ConsistencyOption reads;

  @Override
  protected int run() {
    Iterator<Cell> versions =
        limit.apply(
            ScanOptions.ALL.consistency(reads.consistency),
            options -> reads.open(client, cell.datastore).history(cell.row, cell.column, options));
    if (json()) {
      CellOutput.printLines(versions, CellOutput::jsonLine, terminal);
    } else {
      var table = terminal.table("VERSION", "TIME", "POSITION", "BODY");
      versions.forEachRemaining(
          v -> table.row(v.version(), v.time(), v.position(), CellOutput.preview(v)));
      table.print();
    }
    return 0;
  }
}
