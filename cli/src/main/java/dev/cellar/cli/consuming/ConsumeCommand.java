package dev.cellar.cli.consuming;

import dev.cellar.cli.ClientCommand;
import dev.cellar.client.ConsumerGroup;
import dev.cellar.client.From;
import dev.cellar.client.GroupOptions;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "consume",
    description = "Pipe a consumer group's changes to a command.",
    customSynopsis = "cellar consume DATASTORE GROUP [OPTIONS] [-- COMMAND...]",
    footer = PipeConsumer.FOOTER)
public final class ConsumeCommand extends ClientCommand {
  @Parameters(index = "0", paramLabel = "DATASTORE", description = "The datastore's name.")
  String datastore;

  @Parameters(index = "1", paramLabel = "GROUP", description = "The group's name.")
  String name;

  @Parameters(index = "2..*", paramLabel = "COMMAND", description = "A program and its arguments.")
  List<String> command = List.of();

  @Option(
      names = "--from",
      paramLabel = "WHEN",
      description = "Create the group if it is missing, at start, now or a time.")
  @Nullable String from;

  @Mixin SelectionFlags selection;

  @Mixin GroupFlags flags;
  @Mixin PipeConsumer piping;

  @Override
  protected int run() {
    ConsumerGroup group = client.datastore(datastore).group(name);
    GroupOptions settings = selection.addedTo(flags.options());
    if (from != null) {
      group.createIfMissing(new From(from), settings);
    } else if (!settings.equals(GroupOptions.NONE)) {
      throw usage("--column, --where, --previous, --visibility and --max-attempts go with --from");
    }
    return piping.run(group, command, terminal);
  }
}
