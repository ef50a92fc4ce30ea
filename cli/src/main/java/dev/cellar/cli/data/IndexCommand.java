package dev.cellar.cli.data;

import dev.cellar.api.Units;
import dev.cellar.cli.ClientCommand;
import dev.cellar.cli.CommandException;
import dev.cellar.cli.ConfirmOption;
import dev.cellar.client.Index;
import dev.cellar.client.IndexCheck;
import dev.cellar.client.IndexInfo;
import dev.cellar.client.IndexOptions;
import dev.cellar.client.Json;
import dev.cellar.client.UniqueViolationException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "index",
    description = "Create, list, verify and drop indexes.",
    synopsisSubcommandLabel = "COMMAND",
    subcommands = {
      IndexCommand.Create.class,
      IndexCommand.ListIndexes.class,
      IndexCommand.Verify.class,
      IndexCommand.Drop.class
    })
public final class IndexCommand {
  private IndexCommand() {}

  private static String state(IndexInfo info) {
    Double progress = info.progress();
    return !info.state().equals("building") || progress == null
        ? info.state()
        : info.state() + " " + (int) (100 * progress) + "%";
  }

  @Command(
      name = "create",
      description = {
        "Create an index, and wait while it fills itself from the cells.",
        "Writes go on meanwhile, and so does the backfill if this command is stopped."
      })
  static final class Create extends ClientCommand implements ClientCommand.Mutating {
    enum Partitioning {
      HASH,
      RANGE
    }

    @Mixin IndexName name;

    @Parameters(
        index = "2..*",
        arity = "1..*",
        split = ",",
        paramLabel = "FIELD",
        description = "Such as city,driver.id. Every query must give the first.")
    List<String> fields;

    @Option(
        names = "--column",
        paramLabel = "NAME",
        description = "The column to index. Default: BASE.")
    String column = "BASE";

    @Option(
        names = "--partitioning",
        paramLabel = "KIND",
        description = "hash (default), or range to allow ranges on the first field.")
    Partitioning partitioning = Partitioning.HASH;

    @Option(
        names = "--include",
        paramLabel = "FIELD",
        split = ",",
        description =
            "Keep these fields in the index too, so that 'find --select' fetches no cells.")
    List<String> include = List.of();

    @Option(
        names = "--rate",
        paramLabel = "N",
        description =
            "Backfill at most N cells a second. Repeat the command to change it. Default: 50000.")
    @Nullable Integer rate;

    @Option(names = "--unique", description = "Keep two cells from having the same value.")
    boolean unique;

    @Option(names = "--no-wait", description = "Return without waiting for the backfill.")
    boolean noWait;

    private String shown = "";

    @Override
    protected int run() {
      Index index = name.in(client);
      IndexOptions wanted =
          IndexOptions.on(column, fields.stream().map(String::strip).toArray(String[]::new))
              .backfillRate(rate);
      wanted = partitioning == Partitioning.RANGE ? wanted.ranged() : wanted;
      List<String> included = include.stream().map(String::strip).toList();
      IndexInfo info =
          unique ? index.createUnique(wanted, included) : index.create(wanted, included);
      try {
        info = noWait ? info : index.awaitReady(this::show);
      } catch (UniqueViolationException e) {
        Objects.requireNonNullElse(index.uniqueness().duplicates(), List.<List<String>>of())
            .forEach(rows -> terminal.note("the same value: " + String.join(", ", rows)));
        throw e;
      } catch (InterruptedException _) {
        Thread.currentThread().interrupt();
        throw new CommandException("stopped waiting; the backfill goes on");
      }
      return report(info, "The index " + info.name() + " is " + info.state());
    }

    private void show(IndexInfo info) {
      if (!state(info).equals(shown)) {
        shown = state(info);
        terminal.note(shown);
      }
    }
  }

  @Command(name = "list", description = "List indexes with their progress and lag.")
  static final class ListIndexes extends ClientCommand {
    @Parameters(paramLabel = "DATASTORE", description = "The datastore's name.")
    String datastore;

    @Override
    protected int run() {
      List<IndexInfo> indexes = client.datastore(datastore).indexes().stream().toList();
      if (json()) {
        terminal.printJson(Json.from(Map.of("indexes", indexes)).text());
        return 0;
      }
      var table =
          terminal.table("NAME", "COLUMN", "FIELDS", "PARTITIONING", "STATE", "LAG", "SIZE");
      for (IndexInfo info : indexes) {
        table.row(
            info.name(),
            info.column(),
            String.join(",", info.fields()),
            info.partitioning(),
            state(info),
            info.lagMillis() == null ? null : info.lagMillis() + "ms",
            Units.sizeIfKnown(info.bytes()));
      }
      table.print();
      return 0;
    }
  }

  @Command(
      name = "verify",
      description = {
        "Compare an index with its datastore, while writes go on.",
        "It exits with 1 if they differ."
      })
  static final class Verify extends ClientCommand {
    private record Totals(long cells, long entries, long missing, long stray) {
      Totals plus(IndexCheck page) {
        return new Totals(
            cells + page.cells(),
            entries + page.entries(),
            missing + page.missing().size(),
            stray + page.stray().size());
      }
    }

    @Mixin IndexName name;

    @Override
    protected int run() {
      Totals totals = new Totals(0, 0, 0, 0);
      for (IndexCheck page : name.in(client).verify()) {
        page.missing().forEach(row -> terminal.note("missing from the index: " + row));
        page.stray().forEach(row -> terminal.note("stray in the index: " + row));
        totals = totals.plus(page);
      }
      report(
          totals,
          "Checked %d cells and %d entries: %d missing, %d stray"
              .formatted(totals.cells, totals.entries, totals.missing, totals.stray));
      if (totals.missing + totals.stray > 0) {
        throw new CommandException(
            "the index differs from its datastore; drop it and create it again");
      }
      return 0;
    }
  }

  @Command(name = "drop", description = "Drop an index. The cells stay as they are.")
  static final class Drop extends ClientCommand implements ClientCommand.Mutating {
    @Mixin IndexName name;

    @Mixin ConfirmOption confirmation;

    @Override
    protected int run() {
      Index index = name.in(client);
      confirmation.ask(
          "Drop the index %s (size: %s)?"
              .formatted(name.index, Units.sizeIfKnown(index.describe().bytes())));
      index.drop();
      return report(Map.of("dropped", name.index), "Dropped " + name.index);
    }
  }
}
