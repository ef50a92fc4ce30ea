package dev.cellar.cli.consuming;

import java.util.Map;
import java.util.Set;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParseResult;

/** The help of one verb of {@code cellar group} or {@code cellar queue}. */
public final class VerbHelp {
  /** {@code arguments} follow the name of the group or queue, which {@code %s} stands for. */
  private record Verb(String arguments, String description) {}

  private static final String DEAD_LETTERS = " (ID... | --all)";

  private static final Map<String, Verb> SHARED =
      Map.of(
          "list", new Verb("", "List each %s with its backlog."),
          "show", new Verb("", "Show a %s's state and backlog."),
          "set", new Verb("", "Change a %s's settings."),
          "pause", new Verb("", "Have a %s hand out nothing, and keep its place."),
          "resume", new Verb("", "Let a paused %s go on."),
          "dead", new Verb("", "List a %s's dead letters."),
          "delete", new Verb("", "Delete a %s with all that waits in it."),
          "replay", new Verb(DEAD_LETTERS, "Deliver a %s's dead letters again."),
          "discard", new Verb(DEAD_LETTERS, "Give up a %s's dead letters for good."));

  private static final Map<String, Verb> OWN =
      Map.of(
          "group create",
          new Verb(" --from WHEN", "Create a %s, unless it exists with the same settings."),
          "group rewind",
          new Verb(" --from WHEN", "Move a %s back or forward."),
          "queue create",
          new Verb("", "Create a %s, unless it exists with the same settings."),
          "queue send",
          new Verb(
              " [JSON|-]",
              "Send a message to a %s. With - or no JSON, it is read from standard input."),
          "queue erase",
          new Verb(" KEY", "Erase a key's messages from a %s for good, dead letters included."),
          "queue consume",
          new Verb(" [-- COMMAND...]", "Pipe a %s's messages to a command."));

  private static final Set<String> ASKING = Set.of("delete", "discard", "rewind", "erase");

  private VerbHelp() {}

  /** Prints a verb's help if that was asked for, and says whether it was. */
  public static boolean print(ParseResult root) {
    ParseResult parsed = root.subcommand();
    if (parsed == null
        || !parsed.isUsageHelpRequested()
        || !(parsed.commandSpec().userObject() instanceof SubscriptionCommand)) {
      return false;
    }
    CommandSpec command = parsed.commandSpec();
    String name = parsed.matchedPositionalValue(0, "");
    Verb verb = OWN.getOrDefault(command.name() + " " + name, SHARED.get(name));
    if (verb == null) {
      return false;
    }
    CommandSpec page = CommandSpec.create();
    page.usageMessage()
        .width(command.usageMessage().width())
        .sortOptions(false)
        .customSynopsis(
            "%s %s%s [OPTIONS]%s"
                .formatted(
                    command.qualifiedName(), name, subject(command.name(), name), verb.arguments))
        .description(verb.description.formatted(command.name()));
    if (name.equals("consume")) {
      page.usageMessage().footer(PipeConsumer.FOOTER);
    }
    for (OptionSpec option : command.options()) {
      if (SubscriptionCommand.takes(name, option)
          && (!option.longestName().equals("--yes") || ASKING.contains(name))) {
        page.addOption(option.toBuilder().build());
      }
    }
    new CommandLine(page).usage(command.commandLine().getOut());
    return true;
  }

  private static String subject(String command, String verb) {
    if (command.equals("group")) {
      return verb.equals("list") ? " DATASTORE" : " DATASTORE GROUP";
    }
    return verb.equals("list") ? "" : " QUEUE";
  }
}
