package dev.cellar.index;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.cellar.error.ProblemException;
import dev.cellar.json.SortKeys;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What a query asks of one field: {@link SortKeys} values from {@code from} up to but excluding
 * {@code to}.
 *
 * @param equality whether {@code from} is the only such value
 */
record Criterion(Bytes from, Bytes to, boolean equality) {
  private static final Set<String> OPERATORS = Set.of("eq", "gt", "gte", "lt", "lte");

  /** Consumes a value to equal, or an object of operators. */
  static Criterion read(String field, JsonParser parser) throws IOException {
    if (!parser.hasToken(JsonToken.START_OBJECT)) {
      return equalTo(operand(field, parser));
    }
    Map<String, Bytes> operands = new HashMap<>();
    while (parser.nextToken() == JsonToken.FIELD_NAME) {
      String operator = parser.currentName();
      if (!OPERATORS.contains(operator)) {
        throw refusal(
            field,
            "has the unknown operator '"
                + Where.brief(operator)
                + "'; the known ones are eq, gt, gte, lt, lte");
      }
      parser.nextToken();
      if (operands.put(operator, operand(field, parser)) != null) {
        throw refusal(field, "has " + operator + " twice");
      }
    }
    Bytes only = operands.get("eq");
    if (operands.isEmpty() || (only != null && operands.size() > 1)) {
      throw refusal(field, "needs a value, or eq alone, or some of gt, gte, lt and lte");
    }
    return only == null ? range(field, operands) : equalTo(only);
  }

  boolean admits(Bytes value) {
    return from.compareTo(value) <= 0 && value.compareTo(to) < 0;
  }

  private static Criterion equalTo(Bytes value) {
    return new Criterion(value, SortKeys.above(value), true);
  }

  /** A range holds values of its bounds' kind only, so "under 5" finds no nulls. */
  private static Criterion range(String field, Map<String, Bytes> bounds) {
    if (Stream.of(SortKeys.Kind.NUMBER, SortKeys.Kind.STRING, SortKeys.Kind.BOOLEAN)
        .noneMatch(kind -> bounds.values().stream().allMatch(kind::includes))) {
      throw refusal(field, "needs bounds that are all numbers, all strings or all booleans");
    }
    Bytes kind = bounds.values().iterator().next().prefix(1);
    List<Bytes> starts = new ArrayList<>(List.of(kind));
    List<Bytes> ends = new ArrayList<>(List.of(SortKeys.above(kind)));
    bounds.forEach((operator, bound) ->
        (operator.startsWith("g") ? starts : ends)
            .add(operator.equals("gt") || operator.equals("lte") ? SortKeys.above(bound) : bound));
    return new Criterion(Collections.max(starts), Collections.min(ends), false);
  }

  private static Bytes operand(String field, JsonParser parser) throws IOException {
    if (parser.hasToken(JsonToken.START_ARRAY)) {
      throw refusal(field, "has an array; arrays are indexed by element, so give one element");
    }
    return SortKeys.read(parser);
  }

  private static ProblemException refusal(String field, String fault) {
    return ProblemException.badRequest("the condition on '" + field + "' " + fault);
  }
}
