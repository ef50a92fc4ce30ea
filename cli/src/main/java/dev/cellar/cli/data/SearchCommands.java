package dev.cellar.cli.data;

import dev.cellar.cli.AsOfOption;
import dev.cellar.cli.CellOutput;
import dev.cellar.cli.ClientCommand;
import dev.cellar.cli.ConsistencyOption;
import dev.cellar.cli.transfer.ProgressDisplay;
import dev.cellar.client.Aggregate;
import dev.cellar.client.Datastore;
import dev.cellar.client.Find;
import dev.cellar.client.FindPlan;
import dev.cellar.client.Json;
import dev.cellar.client.Totals;
import dev.cellar.client.Where;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The commands that find cells by their bodies, or compute over them. */
public final class SearchCommands {
  private static final String VALUES =
      "%nA value that is valid JSON is taken as JSON, and any other as a string:";

  private SearchCommands() {}

  /** Which cells a command is about. */
  abstract static class SearchCommand extends ClientCommand {
    @Parameters(index = "0", paramLabel = "DATASTORE", description = "The datastore's name.")
    String name;

    @Parameters(
        index = "1..*",
        paramLabel = "CONDITION",
        description =
            "FIELD=VALUE, or the same with !=, >, >=, < or <=. Quote those from the shell.")
    List<String> conditions = List.of();

    @Mixin WhereOption condition;

    @Option(
        names = "--column",
        paramLabel = "NAME",
        description =
            "The column to read, or * for all. Default: BASE, or all in a DynamoDB table.")
    @Nullable String column;

    @Option(
        names = "--shard-key",
        paramLabel = "KEY",
        description = "Read only the rows with this shard key.")
    @Nullable String shardKey;

    @Mixin AsOfOption asOf;
    @Mixin ConsistencyOption reads;

    Where where() {
      return condition.and(conditions);
    }

    Aggregate matching() {
      return Aggregate.where(where())
          .column(column)
          .shardKey(shardKey)
          .asOf(asOf.time)
          .consistency(reads.consistency);
    }

    /** A terminal shows a bar. A log gets a line for each tenth. */
    Totals compute(Aggregate aggregate) {
      try (ProgressDisplay bar = new ProgressDisplay(terminal, "Reading", 100, true)) {
        AtomicInteger shown = new AtomicInteger();
        return reads
            .open(client, name)
            .aggregate(
                aggregate,
                progress -> {
                  int percent = (int) (100 * progress);
                  int before = shown.getAndSet(percent);
                  bar.stepBy(percent - before);
                  if (!terminal.interactive() && percent / 10 > before / 10) {
                    bar.note("Reading " + percent + "%");
                  }
                });
      }
    }
  }

  @Command(
      name = "find",
      description = {
        "Find cells by their bodies, through an index if one fits.",
        "The table shows the start of each body; --json prints whole cells, one a line."
      },
      footer = {
        VALUES,
        "  cellar find trips payment=cash 'fare>50' --order-by fare --descending --limit 10"
      })
  public static final class FindCells extends SearchCommand {
    @Option(
        names = "--select",
        paramLabel = "FIELD",
        split = ",",
        description = "Print only these fields of each body.")
    List<String> select = List.of();

    @Option(names = "--order-by", paramLabel = "FIELD", description = "Sort by this field.")
    @Nullable String orderBy;

    @Option(names = "--descending", description = "Start with the highest values.")
    boolean descending;

    @Mixin LimitOption limit;

    @Option(names = "--explain", description = "Say how the cells would be found, and print none.")
    boolean explain;

    @Override
    protected int run() {
      Datastore datastore = reads.open(client, name);
      Find find =
          Find.where(where())
              .column(column)
              .shardKey(shardKey)
              .asOf(asOf.time)
              .consistency(reads.consistency)
              .select(stripped(select))
              .orderBy(orderBy)
              .descending(descending);
      if (explain) {
        FindPlan plan = datastore.explain(find);
        return report(plan, describe(plan));
      }
      CellOutput.print(limit.apply(size -> datastore.find(find.pageSize(size))), json(), terminal);
      return 0;
    }

    private static String describe(FindPlan plan) {
      String reads =
          plan.index() != null
              ? "the index " + plan.index() + (plan.covered() ? " alone" : "")
              : plan.reads().equals("shardKey") ? "the rows of one shard key" : "every cell";
      FindPlan.Suggestion index = plan.suggestedIndex();
      return ("Reads " + reads + (plan.sorts() ? ", and sorts." : "."))
          + (index == null
              ? ""
              : " An index on %s with %s partitioning would help."
                  .formatted(String.join(",", index.fields()), index.partitioning()));
    }
  }

  @Command(
      name = "count",
      description = "Count the cells that meet the conditions.",
      footer = {VALUES, "  cellar count trips payment=cash 'fare>50'"})
  public static final class Count extends SearchCommand {
    @Override
    protected int run() {
      long count = compute(matching().count("count")).groups().getFirst().count("count");
      return report(Map.of("count", count), Long.toString(count));
    }
  }

  @Command(
      name = "aggregate",
      description = {
        "Count, sum or average the cells that meet the conditions, in exact decimals.",
        "With nothing else to compute, it counts."
      },
      footer = {VALUES, "  cellar aggregate trips payment=cash --group-by city --count --sum fare"})
  public static final class Summarize extends SearchCommand {
    @Option(
        names = "--group-by",
        paramLabel = "FIELD",
        split = ",",
        description = "Compute for each value of these fields.")
    List<String> groupBy = List.of();

    @Option(names = "--count", description = "Count the cells.")
    boolean count;

    @Option(
        names = "--sum",
        paramLabel = "FIELD",
        split = ",",
        description = "Add up these fields.")
    List<String> sums = List.of();

    @Option(
        names = "--min",
        paramLabel = "FIELD",
        split = ",",
        description = "Find their lowest values.")
    List<String> minimums = List.of();

    @Option(
        names = "--max",
        paramLabel = "FIELD",
        split = ",",
        description = "Find their highest values.")
    List<String> maximums = List.of();

    @Option(names = "--avg", paramLabel = "FIELD", split = ",", description = "Average them.")
    List<String> averages = List.of();

    private final Map<String, UnaryOperator<Aggregate>> values = new LinkedHashMap<>();

    /** One of {@link Aggregate}'s methods that take a name and a path. */
    private interface Statistic {
      Aggregate add(Aggregate to, String name, String path);
    }

    @Override
    protected int run() {
      if (count || Stream.of(sums, minimums, maximums, averages).allMatch(List::isEmpty)) {
        values.put("count", it -> it.count("count"));
      }
      want("sum", sums, Aggregate::sum);
      want("min", minimums, Aggregate::min);
      want("max", maximums, Aggregate::max);
      want("avg", averages, Aggregate::avg);
      Aggregate aggregate = matching().groupBy(stripped(groupBy));
      for (UnaryOperator<Aggregate> value : values.values()) {
        aggregate = value.apply(aggregate);
      }
      Totals totals = compute(aggregate);
      if (json()) {
        terminal.printJson(Json.from(totals).text());
      } else {
        print(totals);
      }
      return 0;
    }

    private void want(String word, List<String> paths, Statistic statistic) {
      for (String path : stripped(paths)) {
        String label = word + "(" + path + ")";
        values.put(label, it -> statistic.add(it, label, path));
      }
    }

    private void print(Totals totals) {
      List<String> keys = List.of(stripped(groupBy));
      var table =
          terminal.table(
              Stream.concat(keys.stream(), values.keySet().stream()).toArray(String[]::new));
      for (Totals.Group group : totals.groups()) {
        table.row(
            Stream.concat(
                    keys.stream().map(group.key()::get), values.keySet().stream().map(group::value))
                .toArray());
      }
      table.print();
    }
  }

  private static String[] stripped(List<String> paths) {
    return paths.stream().map(String::strip).toArray(String[]::new);
  }
}
