package dev.cellar.cli.data;

import dev.cellar.client.InvalidRequestException;
import dev.cellar.client.Json;
import dev.cellar.client.Where;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;

/**
 * A comparison on the command line, such as {@code fare>=10}.
 *
 * @param operator its name in a {@code where}
 */
record ConditionArgument(String field, String operator, Json value) {
  private static final Pattern FORM = Pattern.compile("(?s)([^=<>]+?)(==?|!=|[<>]=?)(.*)");

  static ConditionArgument parse(String text, CommandSpec command) {
    Matcher parts = FORM.matcher(text);
    if (!parts.matches()) {
      throw new ParameterException(
          command.commandLine(),
          "'%s' is no condition; write city=Pune, or 'fare>=10' in quotes".formatted(text));
    }
    String operator =
        switch (parts.group(2)) {
          case ">" -> "gt";
          case ">=" -> "gte";
          case "<" -> "lt";
          case "<=" -> "lte";
          case "!=" -> "ne";
          default -> "eq";
        };
    return new ConditionArgument(parts.group(1).strip(), operator, value(parts.group(3).strip()));
  }

  /** Valid JSON is taken as JSON, and any other text as a string. */
  static Json value(String text) {
    try {
      return Json.parse(text);
    } catch (InvalidRequestException _) {
      return Json.from(text);
    }
  }

  /** A field's lower and upper bound make one range, which an index can serve. */
  static Where all(List<ConditionArgument> conditions) {
    Where where = Where.ALL;
    Map<String, Map<String, Json>> ranges = new LinkedHashMap<>();
    for (ConditionArgument it : conditions) {
      String path = it.field.startsWith("$") ? "\\" + it.field : it.field;
      boolean bound = it.operator.matches("[gl]te?");
      String side = it.operator.substring(0, 2);
      Map<String, Json> range = ranges.getOrDefault(path, Map.of());
      if (bound && range.keySet().stream().noneMatch(taken -> taken.startsWith(side))) {
        ranges.computeIfAbsent(path, _ -> new LinkedHashMap<>()).put(it.operator, it.value);
      } else {
        where = where.and(Where.parse(Json.from(Map.of(path, Map.of(it.operator, it.value)))));
      }
    }
    return where.and(Where.parse(Json.from(ranges)));
  }
}
