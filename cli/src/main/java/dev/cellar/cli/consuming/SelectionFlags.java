package dev.cellar.cli.consuming;

import dev.cellar.cli.data.WhereOption;
import dev.cellar.client.GroupOptions;
import dev.cellar.client.Where;
import java.util.List;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** What a group gets, which is fixed when it is created. */
final class SelectionFlags {
  @Option(names = "--column", paramLabel = "NAME", description = "Only this column. Repeatable.")
  List<String> columns = List.of();

  @Mixin WhereOption where;

  @Option(names = "--previous", description = "With the body that each change replaced.")
  boolean previous;

  GroupOptions addedTo(GroupOptions given) {
    GroupOptions options = columns.isEmpty() ? given : given.columns(columns);
    Where condition = where.parse();
    options = condition.equals(Where.ALL) ? options : options.where(condition);
    return previous ? options.previous(true) : options;
  }
}
