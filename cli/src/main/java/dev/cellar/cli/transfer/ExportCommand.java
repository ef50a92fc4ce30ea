package dev.cellar.cli.transfer;

import dev.cellar.cli.AsOfOption;
import dev.cellar.cli.CellOutput;
import dev.cellar.cli.ClientCommand;
import dev.cellar.cli.ConsistencyOption;
import dev.cellar.cli.data.WhereOption;
import dev.cellar.client.Cell;
import dev.cellar.client.Datastore;
import dev.cellar.client.Find;
import dev.cellar.client.Pages;
import dev.cellar.client.ScanOptions;
import dev.cellar.client.Where;
import java.io.IOException;
import java.util.Iterator;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code cellar export}. */
@Command(
    name = "export",
    description = {
      "Print a datastore's live cells, or those that meet the conditions, as JSON Lines or CSV.",
      "Each line of JSON has row, column, version and body. 'cellar import' reads them back without"
          + " --key."
    },
    footer = {
      "%nExamples:",
      "  cellar export trips > trips.jsonl",
      "  cellar export trips payment=cash 'fare>50' --select city,fare --format csv > trips.csv"
    })
public final class ExportCommand extends ClientCommand {
  enum Format {
    JSONL,
    CSV
  }

  @Parameters(index = "0", paramLabel = "DATASTORE", description = "The datastore's name.")
  String name;

  @Parameters(
      index = "1..*",
      paramLabel = "CONDITION",
      description = "FIELD=VALUE, or the same with !=, >, >=, < or <=. Quote those from the shell.")
  List<String> conditions = List.of();

  @Mixin WhereOption condition;

  @Option(
      names = "--column",
      paramLabel = "NAME",
      description = "Print only this column, which lets conditions use its indexes.")
  String column = "*";

  @Option(
      names = "--select",
      paramLabel = "FIELD",
      split = ",",
      description = "Print only these fields of each body.")
  List<String> select = List.of();

  @Option(
      names = "--format",
      paramLabel = "NAME",
      description = "jsonl (default), or csv for spreadsheets.")
  Format format = Format.JSONL;

  @Mixin AsOfOption asOf;
  @Mixin ConsistencyOption reads;

  @Override
  protected int run() throws IOException {
    List<String> paths = select.stream().map(String::strip).distinct().toList();
    Pages<Cell> cells = cells(condition.and(conditions), paths);
    if (format == Format.JSONL) {
      printLines(cells);
    } else if (paths.isEmpty()) {
      new CsvExport(terminal).print(cells.iterator());
    } else {
      new CsvExport(terminal).print(cells.iterator(), paths);
    }
    return 0;
  }

  private Pages<Cell> cells(Where where, List<String> paths) {
    Datastore datastore = reads.open(client, name);
    if (where.equals(Where.ALL) && paths.isEmpty() && column.equals("*")) {
      return datastore.scan(ScanOptions.ALL.consistency(reads.consistency).asOf(asOf.time));
    }
    return datastore.find(
        Find.where(where)
            .column(column)
            .select(paths.toArray(String[]::new))
            .asOf(asOf.time)
            .consistency(reads.consistency));
  }

  /** A line is marked as the last only once the listing has ended, so never after a failure. */
  private void printLines(Pages<Cell> pages) {
    String settings = ExportMark.settings(client.describeDatastore(name));
    String of = asOf.time == null ? name : null;
    CellOutput.Lines lines = new CellOutput.Lines(terminal);
    Iterator<Cell> cells = pages.iterator();
    for (long line = 1; cells.hasNext(); line++) {
      Cell cell = cells.next();
      lines.add(
          new ExportMark(
                  line,
                  of,
                  cell.position(),
                  line == 1 ? settings : null,
                  !cells.hasNext(),
                  !select.isEmpty())
              .on(cell));
    }
    lines.flush();
  }
}
