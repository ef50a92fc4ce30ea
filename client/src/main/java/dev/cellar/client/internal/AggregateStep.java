package dev.cellar.client.internal;

import dev.cellar.client.Json;
import dev.cellar.client.Totals;
import java.io.IOException;
import java.time.Instant;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One answer on the way through an aggregate: its totals, or else how far it is and where to go on.
 *
 * @param progress from 0 to 1
 */
public record AggregateStep(@Nullable Totals totals, double progress, @Nullable String next) {
  public static AggregateStep read(ReplyParser parser) throws IOException {
    List<Totals.Group> groups = null;
    String asOf = null;
    String next = null;
    double progress = 0;
    for (String field = parser.nextField(); field != null; field = parser.nextField()) {
      switch (field) {
        case "groups" -> groups = parser.list(AggregateStep::group);
        case "asOf" -> asOf = parser.textOrNull();
        case "next" -> next = parser.textOrNull();
        case "progress" -> progress = Double.parseDouble(parser.text());
        default -> parser.skip();
      }
    }
    if (next != null) {
      return new AggregateStep(null, progress, next);
    }
    if (groups == null) {
      throw new IOException("it has no groups");
    }
    return new AggregateStep(
        new Totals(groups, asOf == null ? null : Instant.parse(asOf)), 1, null);
  }

  private static Totals.Group group(ReplyParser parser) throws IOException {
    Map<String, Json> key = Map.of();
    Map<String, Json> values = Map.of();
    for (String field = parser.nextField(); field != null; field = parser.nextField()) {
      switch (field) {
        case "key" -> key = members(parser);
        case "values" -> values = members(parser);
        default -> parser.skip();
      }
    }
    return new Totals.Group(key, values);
  }

  private static Map<String, Json> members(ReplyParser parser) throws IOException {
    Map<String, Json> members = new LinkedHashMap<>();
    for (String name = parser.nextField(); name != null; name = parser.nextField()) {
      members.put(name, parser.raw());
    }
    return Collections.unmodifiableMap(members);
  }
}
