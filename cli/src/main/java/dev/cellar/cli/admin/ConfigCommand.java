package dev.cellar.cli.admin;

import dev.cellar.cli.Terminal;
import dev.cellar.cli.TextTable;
import dev.cellar.client.ClusterAdmin;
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
      "  purgeRate    20000    Rows a second that a shard reads or deletes to purge, or off."
    })
public final class ConfigCommand extends AdminCommand<Map<String, @Nullable Object>> {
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
  Map<String, @Nullable Object> send(ClusterAdmin admin, Terminal terminal) {
    if (verb == Verb.SET) {
      return admin.changeSettings(changes());
    }
    if (words.size() > 1) {
      throw usage("get takes one name at most");
    }
    Map<String, @Nullable Object> settings = admin.settings();
    if (!settings.keySet().containsAll(words)) {
      throw usage("there is no setting '" + words.getFirst() + "'");
    }
    return settings;
  }

  @Override
  void print(Map<String, @Nullable Object> settings, Terminal terminal) {
    if (getsOne()) {
      terminal.print(Objects.toString(settings.get(words.getFirst()), "off"));
      return;
    }
    TextTable table = new TextTable(terminal, "SETTING", "VALUE");
    settings.forEach((name, value) -> table.row(name, Objects.toString(value, "off")));
    table.print();
  }

  @Override
  Json asJson(Map<String, @Nullable Object> settings) {
    return getsOne() ? Json.from(settings.get(words.getFirst())) : super.asJson(settings);
  }

  private boolean getsOne() {
    return verb == Verb.GET && !words.isEmpty();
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
