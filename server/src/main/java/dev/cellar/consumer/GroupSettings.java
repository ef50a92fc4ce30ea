package dev.cellar.consumer;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.api.Units;
import dev.cellar.error.ProblemException;
import dev.cellar.feed.FeedStart;
import dev.cellar.http.JsonFields;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Erasure;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What users choose about a consumer group.
 *
 * @param from where it began, whatever rewinds have followed
 * @param columns sorted; empty for all
 * @param where the text of the filter that bodies must pass, if any
 * @param previous whether changes come with the bodies that they replaced
 * @param unordered whether it is a queue that keeps no order
 */
public record GroupSettings(
    FeedStart from,
    List<Bytes> columns,
    @Nullable Bytes where,
    boolean previous,
    long visibilityMicros,
    int maxAttempts,
    boolean paused,
    boolean unordered) {

  private static final int MAX_COLUMNS = 32;
  private static final int MAX_ATTEMPTS = 1_000_000;
  private static final long LEAST_VISIBILITY_MICROS = 100_000;
  private static final long MOST_VISIBILITY_MICROS = 12 * 3_600_000_000L;

  public static GroupSettings startingAt(FeedStart from) {
    return new GroupSettings(from, List.of(), null, false, 30_000_000, 10, false, false);
  }

  GroupSettings withPaused(boolean changed) {
    return new GroupSettings(
        from, columns, where, previous, visibilityMicros, maxAttempts, changed, unordered);
  }

  /** A delete passes any {@code where}. So does a body that is not loaded: ask again once it is. */
  boolean wants(CellVersion cell) {
    Bytes body = cell.isVersion() ? cell.body() : null;
    return !Erasure.isRecord(cell)
        && (columns.isEmpty() || columns.contains(cell.key().column()))
        && (where == null || body == null || GroupFilter.matches(where, body));
  }

  static Optional<Long> visibility(JsonFields fields) {
    Optional<Long> micros = fields.duration("visibility");
    if (micros.isPresent()
        && (micros.get() < LEAST_VISIBILITY_MICROS || micros.get() > MOST_VISIBILITY_MICROS)) {
      throw ProblemException.badRequest("visibility must be from 100ms to 12h");
    }
    return micros;
  }

  /** The same, with the settings that a request gives. */
  public GroupSettings merge(JsonFields fields) {
    return new GroupSettings(
        from,
        fields.value("columns").map(GroupSettings::parseColumns).orElse(columns),
        fields.value("where").map(GroupFilter::checked).orElse(where),
        fields.flag("previous").orElse(previous),
        visibility(fields).orElse(visibilityMicros),
        fields.number("maxAttempts", 1, MAX_ATTEMPTS).map(Long::intValue).orElse(maxAttempts),
        fields.flag("paused").orElse(paused),
        !fields.flag("ordered").orElse(!unordered));
  }

  /** The names of the settings that differ. A pause is a state, and no difference. */
  public List<String> differences(GroupSettings other) {
    ObjectNode mine = toJson();
    return other
        .toJson()
        .propertyStream()
        .filter(setting -> !setting.getValue().equals(mine.get(setting.getKey())))
        .map(Map.Entry::getKey)
        .toList();
  }

  /** As the API shows them, without the pause. */
  ObjectNode toJson() {
    ObjectNode json = JsonFields.MAPPER.createObjectNode().put("from", from.text());
    if (columns.isEmpty()) {
      json.putNull("columns");
    } else {
      columns.stream().map(Bytes::text).forEach(json.putArray("columns")::add);
    }
    json.set("where", where == null ? json.nullNode() : JsonFields.tree(where));
    return json.put("previous", previous)
        .put("visibility", Units.DURATION.format(visibilityMicros))
        .put("maxAttempts", maxAttempts);
  }

  private static List<Bytes> parseColumns(JsonNode list) {
    if (!list.isArray()
        || list.isEmpty()
        || list.size() > MAX_COLUMNS
        || !list.valueStream()
            .allMatch(it -> it.isTextual() && UTF_8.newEncoder().canEncode(it.asText()))) {
      throw ProblemException.badRequest(
          "columns must list 1 to %d column names; leave it out for all".formatted(MAX_COLUMNS));
    }
    return list.valueStream()
        .map(name -> CellKey.checkColumn(Bytes.utf8(name.asText())))
        .distinct()
        .sorted()
        .toList();
  }
}
