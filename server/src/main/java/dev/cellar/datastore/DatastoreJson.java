package dev.cellar.datastore;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.cells.WriteParameters;
import dev.cellar.error.ProblemException;
import dev.cellar.http.JsonFields;
import dev.cellar.http.Request;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Partitioning;
import dev.cellar.model.Quorum;
import dev.cellar.util.Bytes;
import dev.cellar.util.Durations;
import dev.cellar.util.Sizes;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Datastores' settings as the API reads and shows them. */
final class DatastoreJson {
  private static final long LEAST_SPLIT_BYTES = 1024;
  private static final int MAX_DELIMITER_BYTES = 16;

  /** The kinds of replication. */
  private enum Mode {
    LEADER,
    LEADERLESS
  }

  private DatastoreJson() {}

  static JsonFields fields(Request request) {
    return request.fields(
        "partitioning",
        "partitions",
        "shardKeyDelimiter",
        "splitSize",
        "ttl",
        "keepVersions",
        "mode",
        "n",
        "r",
        "w");
  }

  /** Applies the members that are there. One that is null goes back to its default. */
  static DatastoreSettings merge(DatastoreSettings base, JsonFields fields) {
    Quorum quorum = quorum(base.quorum(), fields);
    DatastoreSettings merged =
        new DatastoreSettings(
            fields.choice("partitioning", Partitioning.class).orElse(base.partitioning()),
            fields
                .number("partitions", 1, DatastoreSettings.MAX_PARTITIONS)
                .map(Long::intValue)
                .orElse(base.partitions()),
            fields.has("shardKeyDelimiter")
                ? fields.text("shardKeyDelimiter").map(DatastoreJson::delimiter).orElse(null)
                : base.shardKeyDelimiter(),
            quorum != null && fields.value("splitSize").isEmpty()
                ? 0
                : fields.has("splitSize")
                    ? fields
                        .value("splitSize")
                        .map(DatastoreJson::splitBytes)
                        .orElse(DatastoreSettings.DEFAULT_SPLIT_BYTES)
                    : base.splitBytes(),
            fields.has("ttl")
                ? WriteParameters.ttl(fields.value("ttl").map(JsonNode::asText))
                : base.ttlMicros(),
            fields.has("keepVersions")
                ? fields.number("keepVersions", 1, Integer.MAX_VALUE).map(Long::intValue).orElse(0)
                : base.keepVersions(),
            quorum);
    if (merged.partitioning() == Partitioning.LOOKUP) {
      merged.requireLeader("lookup partitioning");
    }
    if (merged.splitBytes() != 0) {
      merged.requireLeader("splitting partitions");
    }
    return merged;
  }

  static ObjectNode of(DatastoreSettings settings) {
    Quorum quorum = settings.quorum();
    ObjectNode json =
        JsonFields.MAPPER
            .createObjectNode()
            .put("mode", JsonFields.word(quorum == null ? Mode.LEADER : Mode.LEADERLESS))
            .put("partitioning", JsonFields.word(settings.partitioning()))
            .put("partitions", settings.partitions())
            .put("shardKeyDelimiter", settings.shardKeyDelimiter())
            .put(
                "splitSize",
                settings.splitBytes() == 0 ? "off" : Sizes.format(settings.splitBytes()))
            .put(
                "ttl",
                settings.ttlMicros() == 0 ? null : Durations.formatMicros(settings.ttlMicros()))
            .put(
                "keepVersions",
                settings.keepVersions() == 0 ? null : Integer.valueOf(settings.keepVersions()));
    return quorum == null
        ? json
        : json.put("n", quorum.n()).put("r", quorum.r()).put("w", quorum.w());
  }

  /** The names of the settings in which two differ. */
  static List<String> differences(DatastoreSettings first, DatastoreSettings second) {
    ObjectNode other = of(second);
    return of(first).properties().stream()
        .filter(it -> !it.getValue().equals(other.get(it.getKey())))
        .map(Map.Entry::getKey)
        .toList();
  }

  /** R and W default to a majority of N. */
  private static @Nullable Quorum quorum(@Nullable Quorum base, JsonFields fields) {
    if (fields.choice("mode", Mode.class).map(mode -> mode == Mode.LEADER).orElse(base == null)) {
      for (String name : List.of("n", "r", "w")) {
        if (fields.value(name).isPresent()) {
          throw ProblemException.badRequest(
              name + " is for leaderless datastores; it needs \"mode\":\"leaderless\"");
        }
      }
      return null;
    }
    int n = replicas(fields, "n", base == null ? Quorum.DEFAULT_REPLICAS : base.n());
    Quorum majority = Quorum.majorityOf(n);
    Quorum kept = base == null || base.n() != n ? majority : base;
    return new Quorum(
        n,
        replicas(fields, "r", (fields.has("r") ? majority : kept).r()),
        replicas(fields, "w", (fields.has("w") ? majority : kept).w()));
  }

  private static int replicas(JsonFields fields, String name, int otherwise) {
    return fields.number(name, 1, Quorum.MAX_REPLICAS).map(Long::intValue).orElse(otherwise);
  }

  private static String delimiter(String text) {
    Bytes bytes = Bytes.utf8(text);
    if (text.isEmpty() || bytes.length() > MAX_DELIMITER_BYTES || !bytes.text().equals(text)) {
      throw ProblemException.badRequest(
          "shardKeyDelimiter must be 1 to " + MAX_DELIMITER_BYTES + " bytes of UTF-8");
    }
    return text;
  }

  private static long splitBytes(JsonNode value) {
    if (value.asText().equals("off")) {
      return 0;
    }
    long bytes = Sizes.parse("splitSize", value.asText());
    if (bytes < LEAST_SPLIT_BYTES) {
      throw ProblemException.badRequest(
          "splitSize must be \"off\" or at least " + Sizes.format(LEAST_SPLIT_BYTES));
    }
    return bytes;
  }
}
