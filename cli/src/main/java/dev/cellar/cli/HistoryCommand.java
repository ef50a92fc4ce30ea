package dev.cellar.cli;

import dev.cellar.client.Cell;
import dev.cellar.client.CellarClient;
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
final class HistoryCommand extends ClientCommand {
  @Mixin CellName cell;
  @Mixin Limit limit;
  @Mixin Freshness freshness;

  @Override
  protected int run(CellarClient client, Terminal terminal) {
    Iterator<Cell> versions =
        limit.apply(
            ScanOptions.ALL.consistency(freshness.consistency),
            options ->
                freshness.open(client, cell.datastore).history(cell.row, cell.column, options));
    if (json()) {
      Cells.printLines(versions, Cells::jsonLine, terminal);
    } else {
      Table table = new Table(terminal, "VERSION", "TIME", "POSITION", "BODY");
      versions.forEachRemaining(
          v -> table.row(v.version(), v.time(), v.position(), Cells.preview(v)));
      table.print();
    }
    return 0;
  }
}
