package dev.cellar.cli.admin;

import dev.cellar.client.Json;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "config",
    description = "Show or change the cluster's settings.",
    customSynopsis = {
      "cellar config get [NAME] [OPTIONS]",
      "       cellar config set NAME VALUE [NAME VALUE]... [OPTIONS]"
    },
    footer = {
      "%nSettings, with their defaults:",
      "  replication  3        Voters in each shard, from 1 to 7.",
      "  reserve      auto     Nodes kept to replace voters: auto, 2, or 0.5/shard.",
      "  deadAfter    5m       How long a node is silent before it is replaced.",
      "  moveWindow   off      Hours for balancing, such as '22:00-06:00 Europe/Paris'.",
      "  moveRate     32MiB/s  The most that each move copies.",
      "  failureRate  0.05     A node's chance of failing in a year, for reserve auto.",
      "  replaceTime  1d       How long a new machine takes to come, for reserve auto.",
      "  purgeRate    20000    Rows a second that a shard reads or deletes to purge, or off.",
      "  slowRequest  1s       A request that takes longer is logged, or off."
    })
public final class ConfigCommand extends AdminCommand {
  enum Verb {
    GET,
    SET
  }

  @Parameters(index = "0", paramLabel = "get|set", description = "Show or change.")
  Verb verb;

  @Parameters(
      index = "1..*",
      paramLabel = "NAME VALUE",
      description = "NAME=VALUE works too. The value 'default' restores the default.")
  List<String> words = List.of();

  @Override
  protected boolean printsAfterChange() {
    return verb == Verb.SET;
  }

  @Override
  protected int run() {
    if (verb == Verb.GET && words.size() > 1) {
      throw usage("get takes one name at most");
    }
    Map<String, @Nullable Object> settings =
        verb == Verb.SET ? admin().changeSettings(changes()) : admin().settings();
    if (verb == Verb.SET || words.isEmpty()) {
      return show(() -> {
        var table = terminal.table("SETTING", "VALUE");
        settings.forEach((name, value) -> table.row(name, Objects.toString(value, "off")));
        table.print();
      });
    }
    if (!settings.containsKey(words.getFirst())) {
      throw usage("there is no setting '" + words.getFirst() + "'");
    }
    Object value = settings.get(words.getFirst());
    return report(Json.from(value), Objects.toString(value, "off"));
  }

  private Map<String, @Nullable String> changes() {
    Map<String, @Nullable String> changes = new LinkedHashMap<>();
    Iterator<String> rest = words.iterator();
    do {
      String[] pair = rest.hasNext() ? rest.next().split("=", 2) : new String[0];
      if (pair.length < 2 && !rest.hasNext()) {
        throw usage("set takes a value for each name; quote one that has spaces");
      }
      String value = pair.length == 2 ? pair[1] : rest.next();
      changes.put(pair[0], value.equals("default") ? null : value);
    } while (rest.hasNext());
    return changes;
  }
}
