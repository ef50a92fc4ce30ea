package dev.cellar.filter;

import dev.cellar.error.ProblemException;
import dev.cellar.json.FieldPath;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.JsonText;
import dev.cellar.json.SortKeys;
import dev.cellar.json.SortKeys.Kind;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Reads a user's {@code where}. A bad one is a 400 that names the member and the cause. */
public final class FilterParser {
  public static final int MAX_BYTES = 1 << 20;
  public static final int MAX_CONDITIONS = 256;
  public static final int MAX_DEPTH = 16;

  /** The most values in all its {@code in} lists together. */
  public static final int MAX_VALUES = 10_000;

  private final List<String> indexFields;
  private int conditions;
  private int values;

  private FilterParser(List<String> indexFields) {
    this.indexFields = indexFields;
  }

  /** The text need not have been checked. */
  public static Filter parse(Bytes json) {
    if (json.length() > MAX_BYTES) {
      throw ProblemException.badRequest(
          "where may be at most %d bytes, not %d".formatted(MAX_BYTES, json.length()));
    }
    return parseForIndex(json, List.of());
  }

  /**
   * For a query of one index, whose values may be as long as a body. A member that is spelled like
   * one of its fields means that field, even if it starts with $ or has a backslash.
   */
  public static Filter parseForIndex(Bytes json, List<String> fields) {
    try {
      JsonText.checkBody(json);
    } catch (ProblemException e) {
      throw new ProblemException(e.code(), e.problem().detail().replaceFirst("^the body", "where"));
    }
    return new FilterParser(fields).object("where", JsonSlice.of(json), 0);
  }

  /** {@code place} says where the object is, as in {@code where.$or[1]}. */
  private Filter object(String place, JsonSlice json, int depth) {
    if (json.kind() != Kind.OBJECT) {
      throw ProblemException.badRequest(place + " must be an object");
    }
    if (depth > MAX_DEPTH) {
      throw ProblemException.badRequest(
          "where may nest $and, $or and $not at most %d deep".formatted(MAX_DEPTH));
    }
    List<Filter> parts = new ArrayList<>();
    Set<String> names = new HashSet<>();
    json.forEachMember((name, value) -> {
      if (!names.add(name)) {
        throw ProblemException.badRequest(place + " names '" + JsonText.brief(name) + "' twice");
      }
      parts.add(member(place, name, value, depth));
    });
    if (parts.isEmpty()) {
      count();
    }
    return Filter.allOf(parts);
  }

  private Filter member(String place, String name, JsonSlice value, int depth) {
    if (indexFields.contains(name)) {
      return condition(name, FieldPath.verbatim(name), value);
    }
    if (!name.startsWith("$")) {
      return condition(name, FieldPath.parse(name), value);
    }
    String inner = place + "." + name;
    return switch (name) {
      case "$and" -> Filter.allOf(list(inner, value, depth + 1));
      case "$or" -> {
        List<Filter> parts = list(inner, value, depth + 1);
        yield parts.size() == 1 ? parts.getFirst() : new Filter.Or(parts);
      }
      case "$not" -> new Filter.Not(object(inner, value, depth + 1));
      default ->
          throw ProblemException.badRequest(
              "%s has the unknown connective '%s'; the known ones are $and, $or and $not, and a backslash escapes a field's leading $"
                  .formatted(place, JsonText.brief(name)));
    };
  }

  private List<Filter> list(String place, JsonSlice json, int depth) {
    List<Filter> parts = new ArrayList<>();
    if (json.kind() == Kind.ARRAY) {
      json.forEachElement(it -> parts.add(object(place + "[" + parts.size() + "]", it, depth)));
    }
    if (parts.isEmpty()) {
      throw ProblemException.badRequest(place + " must be an array of one or more objects");
    }
    return List.copyOf(parts);
  }

  /** A value to equal, or an object of operators. */
  private Filter condition(String field, FieldPath path, JsonSlice json) {
    if (json.kind() != Kind.OBJECT) {
      return field(path, equalTo(field, json));
    }
    List<Filter> parts = new ArrayList<>();
    Map<String, Bytes> bounds = new HashMap<>();
    Set<String> operators = new HashSet<>();
    json.forEachMember((operator, value) -> {
      if (!operators.add(operator)) {
        throw refusal(field, "has " + operator + " twice");
      }
      switch (operator) {
        case "gt", "gte", "lt", "lte" -> bounds.put(operator, operand(field, value));
        case "eq" -> parts.add(field(path, equalTo(field, value)));
        case "ne" -> parts.add(new Filter.Not(field(path, equalTo(field, value))));
        case "in" -> parts.add(field(path, oneOf(field, value)));
        case "prefix" -> parts.add(field(path, prefix(string(field, operator, value))));
        case "contains" ->
            parts.add(field(path, new Filter.Contains(string(field, operator, value))));
        case "exists" -> parts.add(exists(field, path, value));
        default ->
            throw refusal(
                field,
                "has the unknown operator '%s'; the known ones are eq, ne, gt, gte, lt, lte, in, exists, prefix, contains. To name a nested field, join the names with a dot"
                    .formatted(JsonText.brief(operator)));
      }
    });
    if (!bounds.isEmpty()) {
      parts.add(field(path, range(field, bounds)));
    }
    if (parts.isEmpty()) {
      throw refusal(field, "needs a value or an operator; to match an object, use eq");
    }
    return Filter.allOf(parts);
  }

  private Filter field(FieldPath path, Filter.ValueTest test) {
    count();
    return new Filter.Field(path, test);
  }

  private void count() {
    if (++conditions > MAX_CONDITIONS) {
      throw ProblemException.badRequest(
          "where may have at most %d conditions; 'in' takes many values as one"
              .formatted(MAX_CONDITIONS));
    }
  }

  private Filter exists(String field, FieldPath path, JsonSlice value) {
    if (value.kind() != Kind.BOOLEAN) {
      throw refusal(field, "needs true or false for exists");
    }
    Filter exists = field(path, new Filter.Exists());
    return value.isTrue() ? exists : new Filter.Not(exists);
  }

  private Filter.In oneOf(String field, JsonSlice list) {
    if (list.kind() != Kind.ARRAY) {
      throw refusal(field, "needs an array for in");
    }
    Set<Bytes> keys = new TreeSet<>();
    list.forEachElement(value -> {
      if (++values > MAX_VALUES) {
        throw refusal(field, "passes the limit of %d values for in".formatted(MAX_VALUES));
      }
      keys.add(operand(field, value));
    });
    return new Filter.In(List.copyOf(keys));
  }

  private static Filter.In equalTo(String field, JsonSlice value) {
    return new Filter.In(List.of(operand(field, value)));
  }

  /** A range holds values of its bounds' kind only, so "under 5" finds no nulls. */
  private static Filter.Range range(String field, Map<String, Bytes> bounds) {
    if (Stream.of(Kind.NUMBER, Kind.STRING, Kind.BOOLEAN)
        .noneMatch(kind -> bounds.values().stream().allMatch(kind::includes))) {
      throw refusal(field, "needs bounds that are all numbers, all strings or all booleans");
    }
    Bytes kind = bounds.values().iterator().next().prefix(1);
    List<Bytes> starts = new ArrayList<>(List.of(kind));
    List<Bytes> ends = new ArrayList<>(List.of(SortKeys.above(kind)));
    bounds.forEach((operator, bound) ->
        (operator.startsWith("g") ? starts : ends)
            .add(operator.equals("gt") || operator.equals("lte") ? SortKeys.above(bound) : bound));
    return new Filter.Range(Collections.max(starts), Collections.min(ends));
  }

  /** Without the byte that ends it, a string's key starts the keys of all that start with it. */
  private static Filter.Range prefix(Bytes key) {
    Bytes start = key.prefix(key.length() - 1);
    return new Filter.Range(start, SortKeys.above(start));
  }

  private static Bytes string(String field, String operator, JsonSlice value) {
    if (value.kind() != Kind.STRING) {
      throw refusal(field, "needs a string for " + operator);
    }
    return SortKeys.of(value);
  }

  private static Bytes operand(String field, JsonSlice value) {
    if (value.kind() == Kind.ARRAY) {
      throw refusal(
          field, "has an array; arrays are matched by element, so give one element, or use in");
    }
    return SortKeys.of(value);
  }

  private static ProblemException refusal(String field, String fault) {
    return ProblemException.badRequest("the condition on '" + JsonText.brief(field) + "' " + fault);
  }
}
