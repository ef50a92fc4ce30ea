package dev.cellar.index;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.cellar.http.JsonFields;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Conditions on the fields of {@link Samples}, answered from JSON trees with no index code. */
record Question(String json, boolean descending) {
  private static final Comparator<JsonNode> VALUES =
      Comparator.comparingInt(Question::rank)
          .thenComparing((left, right) ->
              left.isNumber()
                  ? left.decimalValue().compareTo(right.decimalValue())
                  : Arrays.compareUnsigned(
                      left.asText().getBytes(UTF_8), right.asText().getBytes(UTF_8)));

  /** The rows whose bodies match, in the order that an index must give them. */
  List<String> answer(Map<String, JsonNode> bodies) {
    JsonNode where = JsonFields.tree(Bytes.utf8(json));
    Map<String, List<JsonNode>> keys = new HashMap<>();
    bodies.forEach((row, body) -> {
      List<JsonNode> key = new ArrayList<>();
      for (String field : Samples.FIELDS) {
        List<JsonNode> values = valuesAt(body, List.of(field.split("\\."))).toList();
        (values.isEmpty() ? List.<JsonNode>of(MissingNode.getInstance()) : values)
            .stream()
                .filter(value -> !where.has(field) || meets(value, where.get(field)))
                .min(descending ? VALUES.reversed() : VALUES)
                .ifPresent(key::add);
      }
      if (key.size() == Samples.FIELDS.size()) {
        keys.put(row, key);
      }
    });
    List<String> rows =
        keys.keySet().stream()
            .sorted(
                Comparator.comparing(
                        (String row) -> keys.get(row).toArray(JsonNode[]::new),
                        (left, right) -> Arrays.compare(left, right, VALUES))
                    .thenComparing(row -> row))
            .toList();
    return descending ? rows.reversed() : rows;
  }

  private static Stream<JsonNode> valuesAt(JsonNode node, List<String> path) {
    if (node.isArray()) {
      return node.valueStream().flatMap(element -> valuesAt(element, path));
    }
    if (node.isMissingNode()) {
      return Stream.empty();
    }
    return path.isEmpty()
        ? Stream.of(node)
        : valuesAt(node.path(path.getFirst()), path.subList(1, path.size()));
  }

  private static boolean meets(JsonNode value, JsonNode condition) {
    if (!condition.isObject()) {
      return VALUES.compare(value, condition) == 0;
    }
    if (condition.has("in")) {
      return condition.get("in").valueStream().anyMatch(option -> meets(value, option));
    }
    return condition.properties().stream()
        .allMatch(bound -> {
          int order = VALUES.compare(value, bound.getValue());
          return rank(value) == rank(bound.getValue())
              && switch (bound.getKey()) {
                case "gt" -> order > 0;
                case "gte" -> order >= 0;
                case "lt" -> order < 0;
                default -> order <= 0;
              };
        });
  }

  private static int rank(JsonNode value) {
    return List.of("MISSING", "NULL", "BOOLEAN", "NUMBER", "STRING", "OBJECT")
        .indexOf(value.getNodeType().name());
  }
}
