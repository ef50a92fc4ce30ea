package dev.cellar.query;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Random bodies and queries, and their answers by plain code over trees. It shares none of the
 * server's.
 */
record PlainQuery(String column, String shardKey, String where, Predicate<JsonNode> matches) {
  private static final ObjectMapper EXACT =
      new ObjectMapper().enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS);
  private static final List<String> CITIES = List.of("Lima", "Osaka", "Pune", "Puri");

  /** Missing, null, booleans, numbers, strings. */
  static final Comparator<JsonNode> VALUES =
      Comparator.comparingInt(PlainQuery::kind)
          .thenComparing(JsonNode::decimalValue)
          .thenComparing(it -> it.isNumber() ? "" : it.asText());

  record Cell(String row, String column, JsonNode body) {
    String name() {
      return row + "/" + column;
    }
  }

  static JsonNode exact(String json) {
    try {
      return EXACT.readTree(json);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Padded, so that partitions grow large enough for stored order. A few go to the chunks. */
  static String body(Random random) {
    String fare =
        switch (random.nextInt(12)) {
          case 0 -> "null";
          case 1 -> "\"free\"";
          case 2 -> "[%d,%d.5]".formatted(random.nextInt(20), random.nextInt(20));
          case 3 -> random.nextInt(20) + ".0";
          default -> random.nextInt(20) + (random.nextBoolean() ? "" : ".1");
        };
    return "{%s%s\"driver\":{\"id\":%d,\"name\":\"x\"},\"tags\":%s,\"pad\":\"%s\"}"
        .formatted(
            random.nextInt(8) == 0 ? "" : "\"city\":\"" + city(random) + "\",",
            random.nextInt(8) == 0 ? "" : "\"fare\":" + fare + ",",
            random.nextInt(5),
            random.ints(random.nextInt(3), 0, 3).boxed().toList(),
            "p".repeat(random.nextInt(100) == 0 ? 9000 : 300));
  }

  static PlainQuery random(Random random, int keys) {
    String column = random.nextInt(6) == 0 ? "*" : "BASE";
    String key = random.nextInt(5) == 0 ? "k" + random.nextInt(keys) : null;
    String city = city(random);
    int bound = random.nextInt(20);
    Predicate<JsonNode> inCity = any("/city", it -> it.asText().equals(city));
    Predicate<JsonNode> dear = number("/fare", bound, order -> order > 0);
    String isCity = "\"city\":\"" + city + "\"";
    String isDear = "\"fare\":{\"gt\":" + bound + "}";
    return switch (random.nextInt(8)) {
      case 0 -> new PlainQuery(column, key, "{}", _ -> true);
      case 1 -> new PlainQuery(column, key, "{" + isCity + "}", inCity);
      case 2 -> new PlainQuery(column, key, "{" + isDear + "}", dear);
      case 3 -> new PlainQuery(column, key, "{" + isCity + "," + isDear + "}", inCity.and(dear));
      case 4 ->
          new PlainQuery(
              column,
              key,
              "{\"$or\":[{" + isCity + "},{\"$not\":{" + isDear + "}}]}",
              inCity.or(dear.negate()));
      case 5 ->
          new PlainQuery(
              column,
              key,
              "{" + isCity + ",\"tags\":{\"ne\":1}}",
              inCity.and(number("/tags", 1, order -> order == 0).negate()));
      case 6 ->
          new PlainQuery(
              column,
              key,
              "{\"city\":{\"in\":[\"Lima\",\"Puri\"]},\"fare\":{\"exists\":false}}",
              any("/city", it -> it.asText().matches("Lima|Puri"))
                  .and(any("/fare", _ -> true).negate()));
      default ->
          new PlainQuery(
              column,
              key,
              "{\"city\":{\"prefix\":\"Pu\"},\"driver.id\":{\"lte\":2}}",
              any("/city", it -> it.asText().startsWith("Pu"))
                  .and(number("/driver/id", 2, order -> order <= 0)));
    };
  }

  ObjectNode request() {
    ObjectNode json = EXACT.createObjectNode().put("column", column).put("shardKey", shardKey);
    return json.set("where", exact(where));
  }

  List<Cell> cells(Iterable<Cell> all) {
    List<Cell> chosen = new ArrayList<>();
    for (Cell cell : all) {
      if ((column.equals("*") || column.equals(cell.column))
          && (shardKey == null || cell.row.split("\\|", -1)[0].equals(shardKey))
          && matches.test(cell.body)) {
        chosen.add(cell);
      }
    }
    return chosen;
  }

  /** What a cell is sorted by: of its fares that meet a plain condition on them, the first. */
  JsonNode fare(JsonNode body, boolean descending) {
    JsonNode bound = exact(where).at("/fare/gt");
    return values(body, "/fare")
        .filter(it -> bound.isMissingNode() || (it.isNumber() && VALUES.compare(it, bound) > 0))
        .min(descending ? VALUES.reversed() : VALUES)
        .orElse(EXACT.missingNode());
  }

  /**
   * For each value of a field, in order: it, the count, and the sum, least, most and mean of fares.
   */
  static List<String> groups(List<Cell> cells, String field) {
    Map<JsonNode, List<JsonNode>> groups = new TreeMap<>(VALUES);
    if (field == null) {
      groups.put(EXACT.missingNode(), new ArrayList<>());
    }
    for (Cell cell : cells) {
      TreeSet<JsonNode> keys = new TreeSet<>(VALUES);
      values(cell.body, "/" + String.valueOf(field).replace('.', '/')).forEach(keys::add);
      for (JsonNode key : keys.isEmpty() ? List.of(EXACT.missingNode()) : keys) {
        groups.computeIfAbsent(key, _ -> new ArrayList<>()).add(cell.body);
      }
    }
    List<String> lines = new ArrayList<>();
    groups.forEach((key, bodies) -> {
      List<JsonNode> fares =
          bodies.stream()
              .flatMap(it -> values(it, "/fare"))
              .filter(it -> !it.isNull())
              .sorted(VALUES)
              .toList();
      List<BigDecimal> numbers =
          fares.stream().filter(JsonNode::isNumber).map(JsonNode::decimalValue).toList();
      BigDecimal sum = numbers.stream().reduce(BigDecimal::add).orElse(null);
      lines.add(
          line(
              key,
              EXACT.valueToTree(bodies.size()),
              exact(String.valueOf(sum)),
              fares.isEmpty() ? EXACT.nullNode() : fares.getFirst(),
              fares.isEmpty() ? EXACT.nullNode() : fares.getLast(),
              exact(
                  sum == null
                      ? "null"
                      : sum.divide(new BigDecimal(numbers.size()), MathContext.DECIMAL128)
                          .toString())));
    });
    return lines;
  }

  /** Values as text, with each number in one spelling. */
  static String line(JsonNode... values) {
    return Stream.of(values)
        .map(it ->
            it.isNumber() ? it.decimalValue().stripTrailingZeros().toPlainString() : it.toString())
        .toList()
        .toString();
  }

  private static String city(Random random) {
    return CITIES.get(random.nextInt(CITIES.size()));
  }

  private static Stream<JsonNode> values(JsonNode body, String pointer) {
    JsonNode found = body.at(pointer);
    return found.isArray()
        ? found.valueStream()
        : Stream.of(found).filter(it -> !it.isMissingNode());
  }

  private static Predicate<JsonNode> any(String pointer, Predicate<JsonNode> test) {
    return body -> values(body, pointer).anyMatch(test);
  }

  private static Predicate<JsonNode> number(String pointer, int bound, IntPredicate order) {
    return any(
        pointer,
        it -> it.isNumber() && order.test(it.decimalValue().compareTo(new BigDecimal(bound))));
  }

  private static int kind(JsonNode value) {
    return value.isMissingNode()
        ? 0
        : value.isNull() ? 1 : value.isBoolean() ? 2 : value.isNumber() ? 3 : 4;
  }
}
