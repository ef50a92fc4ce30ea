package dev.cellar.cli.data;

import dev.cellar.cli.CellOutput;
import dev.cellar.cli.ClientCommand;
import dev.cellar.client.Consistency;
import dev.cellar.client.Query;
import dev.cellar.client.ScanOptions;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "query",
    description = {
      "Find cells through an index, in its order.",
      "The table shows the start of each body; --json prints whole cells, one a line."
    },
    footer = {
      "%nA value that is valid JSON is taken as JSON, and any other as a string:",
      "  cellar query trips by-city city=Pune 'fare>=10' 'fare<20'",
      "  cellar query people by-zip 'zip=\"10001\"'"
    })
public final class QueryCommand extends ClientCommand {

  @Mixin IndexName name;

  @Parameters(
      index = "2..*",
      paramLabel = "CONDITION",
      description = "FIELD=VALUE, or the same with >, >=, < or <=. Quote those from the shell.")
  List<String> conditions = List.of();

  @Option(names = "--descending", description = "Start with the highest values.")
  boolean descending;

  @Option(
      names = "--consistency",
      paramLabel = "LEVEL",
      defaultValue = "strong",
      description =
          "strong (default) waits for the index to have every acknowledged write; stale does not.")
  Consistency consistency;

  @Mixin LimitOption limit;

  @Override
  protected int run() {
    Query query = parse().descending(descending).consistency(consistency);
    CellOutput.print(
        limit.apply(size ->
            name.in(client).query(query.pageSize(Math.min(size, ScanOptions.MAX_PAGE_SIZE)))),
        json(),
        terminal);
    return 0;
  }

  private Query parse() {
    Query query = Query.ANY;
    for (String condition : conditions) {
      ConditionArgument it = ConditionArgument.parse(condition, spec);
      query =
          switch (it.operator()) {
            case "gt" -> query.gt(it.field(), it.value());
            case "gte" -> query.gte(it.field(), it.value());
            case "lt" -> query.lt(it.field(), it.value());
            case "lte" -> query.lte(it.field(), it.value());
            case "eq" -> query.eq(it.field(), it.value());
            default -> throw usage("An index cannot serve !=; use 'cellar find'");
          };
    }
    return query;
  }
}
