package dev.cellar.consumer;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.error.ProblemException;
import dev.cellar.feed.FeedStart;
import dev.cellar.http.JsonFields;
import dev.cellar.model.CellKey;
import dev.cellar.util.Bytes;
import dev.cellar.util.Durations;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The settings and the lag of groups and queues, as the API spells them. */
public final class GroupJson {
  private static final int MAX_COLUMNS = 32;
  private static final int MAX_ATTEMPTS = 1_000_000;
  private static final long LEAST_VISIBILITY_MICROS = 100_000;
  private static final long MOST_VISIBILITY_MICROS = 12 * 3_600_000_000L;

  private GroupJson() {}

  static FeedStart from(JsonFields fields) {
    return FeedStart.parse(
        fields
            .text("from")
            .orElseThrow(
                () -> ProblemException.badRequest("from is required: start, now or a time")));
  }

  static Optional<Long> visibility(JsonFields fields) {
    Optional<Long> micros = fields.duration("visibility");
    if (micros
        .filter(it -> it < LEAST_VISIBILITY_MICROS || it > MOST_VISIBILITY_MICROS)
        .isPresent()) {
      throw ProblemException.badRequest("visibility must be from 100ms to 12h");
    }
    return micros;
  }

  /** The settings with those that are given. */
  public static GroupSettings merge(GroupSettings base, JsonFields fields) {
    return new GroupSettings(
        base.from(),
        fields.value("columns").map(GroupJson::columns).orElse(base.columns()),
        visibility(fields).orElse(base.visibilityMicros()),
        fields
            .number("maxAttempts", 1, MAX_ATTEMPTS)
            .map(Long::intValue)
            .orElse(base.maxAttempts()),
        fields.flag("paused").orElse(base.paused()));
  }

  /** The names of the settings that differ. A pause is a state, and no difference. */
  public static List<String> differences(GroupTarget actual, GroupSettings wanted) {
    ObjectNode other = of(wanted);
    return of(actual.group().settings())
        .propertyStream()
        .filter(setting -> !setting.getValue().equals(other.get(setting.getKey())))
        .map(Map.Entry::getKey)
        .toList();
  }

  /** The name and the settings. */
  public static ObjectNode settings(GroupTarget target) {
    ObjectNode json = JsonFields.MAPPER.createObjectNode().put("name", target.name());
    return json.setAll(of(target.group().settings()));
  }

  /** {@code backlog} names the member that counts the changes that wait. */
  public static ObjectNode addProgress(
      ObjectNode json, GroupTarget target, String backlog, Lag lag) {
    return json.put("paused", target.group().settings().paused())
        .put(backlog, lag.changes())
        .put("exact", lag.exact())
        .put("lagSeconds", Math.round(lag.ageMicros() / 1e3) / 1e3)
        .put("leased", lag.leased())
        .put("dead", lag.dead())
        .put("held", lag.held())
        .put("stalledPartitions", lag.stalled());
  }

  private static ObjectNode of(GroupSettings settings) {
    ObjectNode json = JsonFields.MAPPER.createObjectNode().put("from", settings.from().text());
    if (settings.columns().isEmpty()) {
      json.putNull("columns");
    } else {
      settings.columns().stream().map(Bytes::text).forEach(json.putArray("columns")::add);
    }
    return json.put("visibility", Durations.formatMicros(settings.visibilityMicros()))
        .put("maxAttempts", settings.maxAttempts());
  }

  private static List<Bytes> columns(JsonNode list) {
    if (!list.isArray()
        || list.isEmpty()
        || list.size() > MAX_COLUMNS
        || !list.valueStream()
            .allMatch(it -> it.isTextual() && UTF_8.newEncoder().canEncode(it.asText()))) {
      throw ProblemException.badRequest(
          "columns must list 1 to %d column names; leave it out for all".formatted(MAX_COLUMNS));
    }
    return list.valueStream()
        .map(name -> CellKey.checkName("column name", Bytes.utf8(name.asText())))
        .distinct()
        .sorted()
        .toList();
  }
}
