package dev.cellar.cli.consuming;

import dev.cellar.client.ConsumerGroup;
import dev.cellar.client.Datastore;
import dev.cellar.client.From;
import dev.cellar.client.GroupOptions;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "group",
    description = "Manage consumer groups and their dead letters.",
    customSynopsis = {
      "cellar group list DATASTORE",
      "       cellar group create|rewind DATASTORE GROUP --from WHEN [OPTIONS]",
      "       cellar group show|set|pause|resume|dead|delete DATASTORE GROUP [OPTIONS]",
      "       cellar group replay|discard DATASTORE GROUP (ID... | --all)"
    })
public final class GroupCommand extends SubscriptionCommand {
  @Option(names = "--from", paramLabel = "WHEN", description = "start, now or a time.")
  @Nullable String from;

  @Mixin SelectionFlags selection;

  @Override
  String backlog() {
    return "lag";
  }

  @Override
  int dispatch() {
    if (!verb.equals("create") && !selection.addedTo(GroupOptions.NONE).equals(GroupOptions.NONE)) {
      throw usage("--column, --where and --previous are fixed when a group is created");
    }
    Datastore datastore = client.datastore(word(0, "DATASTORE"));
    if (verb.equals("list")) {
      requireAtMost(1);
      printAll(datastore.listGroups());
      return 0;
    }
    ConsumerGroup group = datastore.group(word(1, "GROUP"));
    if (!verb.equals("create") && !verb.equals("rewind")) {
      return shared(group, 2);
    }
    requireAtMost(2);
    if (from == null) {
      throw usage("missing --from: start, now or a time");
    }
    if (verb.equals("create")) {
      print(group.create(new From(from), selection.addedTo(flags.options())));
    } else {
      confirmation.ask("Move " + group.name() + " to " + from + ", repeating or skipping changes?");
      print(group.rewind(new From(from)));
    }
    return 0;
  }
}
