package dev.cellar.filter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.RandomJson;
import dev.cellar.json.WorkLimit;
import dev.cellar.rpc.WireCodec;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.IntPredicate;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FilterTest {
  private static final List<String> PATHS =
      List.of(
          "a", "b", "a.b", "a\\\\.b", "a.b.a", "a.b\\\\.a", "b.a", "\\\\$c", "a.$c", "é/~", "a.0");

  @Test
  void agreesWithAPlainModelOnTrees() {
    RandomJson json = new RandomJson(new Random(14));
    Map<Long, Filter> byFingerprint = new HashMap<>();
    int matches = 0;
    for (int round = 0; round < 1500; round++) {
      String where = where(json, 2);
      Filter filter = parse(where);
      assertThat(WireCodec.decode(WireCodec.encode(filter, Filter.class), Filter.class))
          .isEqualTo(filter);
      assertThat(byFingerprint.computeIfAbsent(filter.fingerprint(), _ -> filter))
          .isEqualTo(filter);
      FilterMatcher matcher = new FilterMatcher(filter);
      for (int i = 0; i < 10; i++) {
        String body = i == 0 ? json.value(3) : json.object(3);
        boolean expected = holds(RandomJson.tree(where), RandomJson.tree(body));
        assertThat(matcher.matches(Bytes.utf8(body)))
            .as("%s on %s", where, body)
            .isEqualTo(expected);
        matches += expected ? 1 : 0;
      }
    }
    assertThat(matches).isBetween(3000, 12_000);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          {}                            | 7                              | true
          {"a":1}                       | {"a":1,"a":2}                  | false
          {"a.b":1}                     | {"a":{"b":1},"\\u0061":{}}     | false
          {"a.b":1}                     | {"a":{"b":2},"a.b":1}          | true
          {"a":{"gt":1,"lt":3}}         | {"a":[0,4]}                    | false
          {"a":{"ne":1}}                | {"a":[1,2]}                    | false
          {"a":{"ne":1}}                | {}                             | true
          {"a":{"exists":true}}         | {"a":[]}                       | false
          {"a":{"exists":true}}         | {"a":null}                     | true
          {"a":{"eq":{"x":1,"y":[2]}}}  | {"a":{"y":[2.0],"x":1}}        | true
          {"a":{"gt":1e99999999999998}} | {"a":0.1e100000000000000}      | true
          {"a":"\\ud800"}               | {"\\ud800":1,"a":"\\ud801"}    | false
          {"a":"cash"}                  | {"a":"c\\u0061sh"}             | true
          {"a":"cash"}                  | {"b":"cash","a":"card"}        | false
          {"a":"é/ü"}                   | {"a":["x","é/ü"]}              | true
          {"?":1}                       | {"\\ud800":1}                  | false
          {"a":{"contains":"aab"}}      | {"a":"aaab"}                   | true
          """)
  void edgeCases(String where, String body, boolean expected) {
    assertThat(new FilterMatcher(parse(where)).matches(Bytes.utf8(body))).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          {"a":                      | where is not JSON
          []                         | where must be an object
          {"$or":[{"a":1},2]}        | where.$or[1] must be an object
          {"$and":[]}                | where.$and must be an array of one or more
          {"$nor":[]}                | unknown connective '$nor'
          {"a":1,"a":2}              | where names 'a' twice
          {"a..b":1}                 | not 'a..b'
          {"fare":{"$gt":1}}         | 'fare' has the unknown operator '$gt'
          {"fare":{}}                | 'fare' needs a value or an operator
          {"fare":[1]}               | 'fare' has an array
          {"fare":{"gt":1,"gt":2}}   | 'fare' has gt twice
          {"fare":{"gt":1,"lt":"a"}} | 'fare' needs bounds that are all numbers
          {"fare":{"in":1}}          | 'fare' needs an array for in
          {"fare":{"exists":1}}      | 'fare' needs true or false
          {"fare":{"prefix":1}}      | 'fare' needs a string for prefix
          """)
  void aBadOneNamesTheMemberAndTheCause(String where, String message) {
    assertThatThrownBy(() -> parse(where)).hasMessageContaining(message);
  }

  @Test
  void sizeAndDepthAreLimited() {
    parse("{\"$not\":".repeat(16) + "{}" + "}".repeat(16));
    Map.of(
            "{\"$not\":".repeat(17) + "{}" + "}".repeat(17), "at most 16 deep",
            "{\"$or\":[" + "{},".repeat(256) + "{}]}", "at most 256 conditions",
            "{\"a\":{\"in\":[" + "1,".repeat(10_000) + "1]}}", "10000 values",
            "{\"a\":\"" + "x".repeat(1 << 20) + "\"}", "at most 1048576 bytes")
        .forEach((where, message) ->
            assertThatThrownBy(() -> parse(where)).hasMessageContaining(message));
  }

  @Test
  void aWritesConditionStopsAtTheLimitOnWork() {
    var matcher = new FilterMatcher(parse("{\"$or\":[" + "{\"a\":1},".repeat(255) + "{\"a\":1}]}"));
    JsonSlice many = JsonSlice.of(Bytes.utf8("{\"a\":[" + "0,".repeat(100_000) + "1]}"));
    assertThatThrownBy(() -> matcher.matches(many, WorkLimit.ofWrite()))
        .hasMessageContaining("128 MiB");
    JsonSlice large = JsonSlice.of(Bytes.utf8("{\"a\":1,\"b\":\"" + "x".repeat(1 << 20) + "\"}"));
    assertThat(matcher.matches(large, WorkLimit.ofWrite())).isTrue();
  }

  @Test
  void anIndexsFieldsNeedNoEscapes() {
    Filter filter = FilterParser.parseForIndex(Bytes.utf8("{\"$id\":1}"), List.of("$id"));
    assertThat(filter).isEqualTo(parse("{\"\\\\$id\":1}"));
  }

  private static Filter parse(String where) {
    return FilterParser.parse(Bytes.utf8(where));
  }

  private static String where(RandomJson json, int depth) {
    Map<String, String> members = new HashMap<>();
    for (int i = json.random().nextInt(4) / 3; i >= 0; i--) {
      switch (depth == 0 ? 9 : json.random().nextInt(7)) {
        case 0 -> members.put("$and", json.array(2, () -> where(json, depth - 1)));
        case 1, 2 -> members.put("$or", json.array(3, () -> where(json, depth - 1)));
        case 3 -> members.put("$not", where(json, depth - 1));
        default -> members.put(json.pick(PATHS), condition(json));
      }
    }
    return members.entrySet().stream()
        .map(it -> '"' + it.getKey() + "\":" + it.getValue())
        .collect(joining(",", "{", "}"));
  }

  private static String condition(RandomJson json) {
    List<String> kind =
        json.pick(List.of(RandomJson.NUMBERS, RandomJson.STRINGS, List.of("false", "true")));
    String above = json.pick(List.of("\"gt\":", "\"gte\":")) + json.pick(kind);
    String below = json.pick(List.of("\"lt\":", "\"lte\":")) + json.pick(kind);
    return json.pick(
        List.of(
            json.scalar(),
            "{\"eq\":" + json.object(1) + "}",
            "{\"ne\":" + json.scalar() + "}",
            "{" + above + "}",
            "{" + below + "}",
            "{" + above + "," + below + "}",
            "{" + above + ",\"ne\":" + json.pick(kind) + "}",
            "{\"in\":" + json.array(json.random().nextInt(20), json::scalar) + "}",
            "{\"exists\":" + json.random().nextBoolean() + "}",
            "{\"prefix\":" + json.pick(RandomJson.STRINGS) + "}",
            "{\"contains\":" + json.pick(RandomJson.STRINGS) + "}"));
  }

  private static boolean holds(JsonNode where, JsonNode body) {
    return where.properties().stream()
        .allMatch(it ->
            switch (it.getKey()) {
              case "$and" -> elements(it.getValue()).allMatch(part -> holds(part, body));
              case "$or" -> elements(it.getValue()).anyMatch(part -> holds(part, body));
              case "$not" -> !holds(it.getValue(), body);
              default -> meets(it.getValue(), valuesAt(body, it.getKey()));
            });
  }

  private static boolean meets(JsonNode condition, List<JsonNode> values) {
    if (!condition.isObject()) {
      return values.stream().anyMatch(value -> RandomJson.same(value, condition));
    }
    for (var member : condition.properties()) {
      JsonNode operand = member.getValue();
      Stream<JsonNode> all = values.stream();
      boolean met =
          switch (member.getKey()) {
            case "eq" -> all.anyMatch(it -> RandomJson.same(it, operand));
            case "ne" -> all.noneMatch(it -> RandomJson.same(it, operand));
            case "in" -> elements(operand).anyMatch(it -> meets(it, values));
            case "exists" -> values.isEmpty() != operand.asBoolean();
            case "prefix" ->
                all.anyMatch(it -> it.isTextual() && it.asText().startsWith(operand.asText()));
            case "contains" ->
                all.anyMatch(it -> it.isTextual() && it.asText().contains(operand.asText()));
            default ->
                all.anyMatch(it ->
                    within(it, condition.get("gt"), order -> order > 0)
                        && within(it, condition.get("gte"), order -> order >= 0)
                        && within(it, condition.get("lt"), order -> order < 0)
                        && within(it, condition.get("lte"), order -> order <= 0));
          };
      if (!met) {
        return false;
      }
    }
    return true;
  }

  private static boolean within(JsonNode value, JsonNode bound, IntPredicate order) {
    return bound == null
        || (value.getNodeType() == bound.getNodeType()
            && order.test(
                value.isNumber()
                    ? value.decimalValue().compareTo(bound.decimalValue())
                    : Arrays.compareUnsigned(
                        value.asText().getBytes(UTF_8), bound.asText().getBytes(UTF_8))));
  }

  /** An empty path has been followed to its end. */
  private static List<JsonNode> valuesAt(JsonNode node, String path) {
    List<JsonNode> values = new ArrayList<>();
    if (node.isArray()) {
      node.forEach(element -> values.addAll(valuesAt(element, path)));
    } else if (path.isEmpty()) {
      values.add(node);
    } else {
      for (int end = 1; end <= path.length(); end++) {
        if (end == path.length() || (path.charAt(end) == '.' && path.charAt(end - 1) != '\\')) {
          JsonNode member = node.get(path.substring(0, end).replace("\\", ""));
          if (member != null) {
            values.addAll(valuesAt(member, path.substring(Math.min(end + 1, path.length()))));
          }
        }
      }
    }
    return values;
  }

  private static Stream<JsonNode> elements(JsonNode array) {
    return StreamSupport.stream(array.spliterator(), false);
  }
}
