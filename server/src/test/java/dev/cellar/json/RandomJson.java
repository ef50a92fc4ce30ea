package dev.cellar.json;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** JSON texts from few names and values in many spellings, so that they often meet. */
public record RandomJson(Random random) {
  public static final List<String> NAMES =
      List.of("\"a\"", "\"b\"", "\"a.b\"", "\"$c\"", "\"é/~\"", "\"0\"", "\"b.a\"");
  public static final List<String> NUMBERS =
      List.of(
          "0 -0 0.00 0e5 1 1.0 10e-1 0.1E+1 -1 2 2.50 25e-1 -2.5 0.05 5e-2 100 1e2 100.01 -100 1e30 -1e-30 9007199254740992 9007199254740993 999999999999999999 123456789012345678901234.5"
              .split(" "));
  public static final List<String> STRINGS =
      Stream.of(
              "",
              "a",
              "\\u0061",
              "ab",
              "aab",
              "aaab",
              "abaab",
              "1",
              "é",
              "\\u00E9",
              "\\uffff",
              "😀",
              "a\\ud83d\\ude00",
              "\\\"",
              "\\\\",
              "a\\\\\\\"]}, long enough\\n",
              "\\u0000",
              "\\/\\b\\f\\r\\t")
          .map(it -> '"' + it + '"')
          .toList();

  private static final ObjectMapper EXACT =
      new ObjectMapper().enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS);

  public static JsonNode tree(String json) {
    try {
      return EXACT.readTree(json);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Equality as JSON means it: numbers by value, and members in any order. */
  public static boolean same(JsonNode one, JsonNode other) {
    return one.equals(
        (a, b) ->
            a.isNumber() && b.isNumber()
                ? a.decimalValue().compareTo(b.decimalValue())
                : a.equals(b) ? 0 : 1,
        other);
  }

  public <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  public String scalar() {
    return pick(
        pick(List.of(NUMBERS, NUMBERS, STRINGS, STRINGS, List.of("null", "true", "false"))));
  }

  public String value(int depth) {
    return switch (depth == 0 ? 0 : random.nextInt(4)) {
      case 0, 1 -> scalar();
      case 2 -> array(random.nextInt(4), () -> value(depth - 1));
      default -> object(depth);
    };
  }

  /** No two of its members have the same name. */
  public String object(int depth) {
    List<String> names = new ArrayList<>(NAMES);
    Collections.shuffle(names, random);
    return names.stream()
        .limit(random.nextInt(names.size()))
        .map(name -> random.nextInt(4) == 0 ? name.replace("a", "\\u0061") : name)
        .map(name -> spaced(name) + ":" + spaced(value(depth - 1)))
        .collect(joining(",", spaced("{"), "}"));
  }

  public String array(int length, Supplier<String> element) {
    return Stream.generate(() -> spaced(element.get()))
        .limit(length)
        .collect(joining(",", spaced("["), "]"));
  }

  private String spaced(String text) {
    List<String> spaces = List.of("", "", "", " ", "\r\n\t");
    return pick(spaces) + text + pick(spaces);
  }
}
