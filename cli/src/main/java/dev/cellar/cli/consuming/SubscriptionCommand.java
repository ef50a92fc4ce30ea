package dev.cellar.cli.consuming;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.cli.CellOutput;
import dev.cellar.cli.ClientCommand;
import dev.cellar.cli.CommandException;
import dev.cellar.cli.ConfirmOption;
import dev.cellar.client.CellarException;
import dev.cellar.client.Change;
import dev.cellar.client.GroupInfo;
import dev.cellar.client.GroupOptions;
import dev.cellar.client.Json;
import dev.cellar.client.Pages;
import dev.cellar.client.Subscription;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The verbs that {@code cellar group} and {@code cellar queue} share. */
abstract class SubscriptionCommand extends ClientCommand {
  /** The verbs that each of the options which are not for all belongs to. */
  private static final Map<String, Set<String>> VERBS_OF_OPTION =
      Map.ofEntries(
          Map.entry("--visibility", Set.of("create", "set")),
          Map.entry("--max-attempts", Set.of("create", "set")),
          Map.entry("--from", Set.of("create", "rewind")),
          Map.entry("--column", Set.of("create")),
          Map.entry("--partitions", Set.of("create")),
          Map.entry("--all", Set.of("replay", "discard")),
          Map.entry("--key", Set.of("send")),
          Map.entry("--id", Set.of("send")),
          Map.entry("--delay", Set.of("send")),
          Map.entry("--unordered", Set.of("create")),
          Map.entry("--threads", Set.of("consume")),
          Map.entry("--timeout", Set.of("consume")),
          Map.entry("--until-idle", Set.of("consume")));

  @Parameters(index = "0", paramLabel = "VERB", description = "See above. Each has its own --help.")
  String verb;

  @Parameters(index = "1..*", paramLabel = "ARGUMENT", description = "See above.")
  List<String> words = List.of();

  @Mixin GroupFlags flags;

  @Option(names = "--all", description = "Replay or discard every dead letter.")
  boolean all;

  @Mixin ConfirmOption confirmation;

  /** What the backlog is called. */
  abstract String backlog();

  /** Runs the verb. Those that are shared go to {@link #shared}. */
  abstract int dispatch() throws IOException;

  @Override
  protected boolean printsAfterChange() {
    return !Set.of("list", "show", "dead", "consume").contains(verb);
  }

  @Override
  protected final int run() throws IOException {
    for (OptionSpec option : spec.commandLine().getParseResult().matchedOptions()) {
      if (!takes(verb, option)) {
        throw usage(option.longestName() + " does not go with " + verb);
      }
    }
    return dispatch();
  }

  static boolean takes(String verb, OptionSpec option) {
    return VERBS_OF_OPTION.getOrDefault(option.longestName(), Set.of(verb)).contains(verb);
  }

  /** {@code named} is how many of the words name the group or queue. */
  final int shared(Subscription source, int named) {
    List<String> ids = words.subList(named, words.size());
    if (verb.equals("replay") || verb.equals("discard")) {
      return replayOrDiscard(source, ids);
    }
    requireAtMost(named);
    switch (verb) {
      case "show" -> print(source.describe());
      case "set" -> print(source.update(flags.options()));
      case "pause", "resume" ->
          print(source.update(GroupOptions.NONE.paused(verb.equals("pause"))));
      case "dead" -> printDead(source);
      case "delete" -> {
        GroupInfo info = source.describe();
        confirmation.ask(
            "Delete %s, which has %d waiting and %d dead?"
                .formatted(info.name(), info.lag() + info.held() + info.delayed(), info.dead()));
        source.delete();
        report(Map.of("deleted", info.name()), "Deleted " + info.name());
      }
      default -> throw usage("there is no verb '" + verb + "'");
    }
    return 0;
  }

  final String word(int index, String what) {
    if (index >= words.size()) {
      throw usage("missing " + what);
    }
    return words.get(index);
  }

  final void requireAtMost(int count) {
    if (words.size() > count) {
      throw usage("unexpected argument '" + words.get(count) + "'");
    }
  }

  final void print(GroupInfo info) {
    if (json()) {
      terminal.printJson(tree(info).toString());
    } else {
      table(List.of(info));
    }
  }

  final void printAll(Pages<GroupInfo> infos) {
    if (json()) {
      Object all = Map.of(spec.name() + "s", infos.stream().map(this::tree).toList());
      terminal.printJson(Json.from(all).text());
    } else {
      table(infos);
    }
  }

  private ObjectNode tree(GroupInfo info) {
    ObjectNode json = (ObjectNode) Json.from(info).tree();
    json.remove(isGroup() ? List.of("ordered", "delayed") : List.of("where", "previous"));
    return json.set(backlog(), json.remove("lag"));
  }

  private boolean isGroup() {
    return spec.name().equals("group");
  }

  private void table(Iterable<GroupInfo> infos) {
    String backlog = backlog().toUpperCase(Locale.ROOT);
    String[] headings = {"NAME", "STATE", backlog, "OLDEST", "LEASED", "DEAD", "HELD", "DELAYED"};
    int columns = headings.length - (isGroup() ? 1 : 0);
    var table = terminal.table(Arrays.copyOf(headings, columns));
    for (GroupInfo info : infos) {
      @Nullable Object[] row = {
        info.name(),
        info.paused() ? "paused" : info.stalledPartitions() > 0 ? "stalled" : "active",
        info.lag() + (info.exact() ? "" : "+"),
        info.lag() == 0 ? null : Math.round(info.lagSeconds()) + "s",
        info.leased(),
        info.dead(),
        info.held(),
        info.delayed()
      };
      table.row(Arrays.copyOf(row, columns));
    }
    table.print();
  }

  private void printDead(Subscription source) {
    if (json()) {
      source.deadLetters().forEach(change -> terminal.printJson(CellOutput.jsonLine(change)));
      return;
    }
    var table = terminal.table("ID", "KEY", "ATTEMPTS", "ERROR", "BODY");
    for (Change change : source.deadLetters()) {
      table.row(
          change.id(), change.row(), change.attempt(), change.error(), CellOutput.preview(change));
    }
    table.print();
  }

  private int replayOrDiscard(Subscription source, List<String> ids) {
    if (all != ids.isEmpty()) {
      throw usage("give either the ids of dead letters or --all");
    }
    boolean replay = verb.equals("replay");
    if (!replay) {
      confirmation.ask("Discard " + (all ? "every" : ids.size()) + " dead letter(s) for good?");
    }
    for (int done = 0; done < ids.size(); done++) {
      try {
        if (replay) {
          source.replay(ids.get(done));
        } else {
          source.discard(ids.get(done));
        }
      } catch (CellarException e) {
        throw done == 0
            ? e
            : new CommandException(
                "%sed the first %d of %d, and then: %s"
                    .formatted(verb, done, ids.size(), e.getMessage()),
                e);
      }
    }
    long count = !all ? ids.size() : replay ? source.replayAll() : source.discardAll();
    return report(Map.of(verb + "ed", count), (replay ? "Replayed " : "Discarded ") + count);
  }
}
