package dev.cellar.index;

import java.util.List;
import java.util.Random;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Seeded bodies and questions, over few enough values that they often meet.
 *
 * @param longValues whether some values agree for longer than a key holds, and some bodies have too
 *     many combinations of values
 */
record Samples(Random random, boolean longValues) {
  static final List<String> FIELDS = List.of("a", "b.c", "d");

  private static final List<String> NUMBERS =
      List.of("-1.5", "0", "2", "2.0", "9007199254740992", "9007199254740993", "1e400");
  private static final List<String> STRINGS =
      List.of("\"\"", "\"2\"", "\"a\"", "\"a\\u0000\"", "\"é\"");
  private static final List<String> OTHERS = List.of("null", "true", "false");

  String body() {
    if (longValues && random.nextInt(12) == 0) {
      return "{\"a\":%s,\"b\":{\"c\":%s},\"d\":%s}".formatted(value(), many(), many());
    }
    StringJoiner members = new StringJoiner(",", "{", "}");
    maybe(() -> members.add("\"a\":" + value()));
    maybe(() ->
        members.add(
            random.nextInt(5) == 0
                ? "\"b\":[{\"c\":%s},{\"c\":%s}]".formatted(value(), value())
                : "\"b\":{\"c\":%s}".formatted(value())));
    maybe(() -> members.add("\"d\":" + value()));
    return members.toString();
  }

  String patch() {
    return switch (random.nextInt(3)) {
      case 0 -> "{\"other\":" + random.nextInt() + "}";
      case 1 -> "{\"b\":{\"c\":" + value() + "}}";
      default -> "{\"" + pick(List.of("a", "d")) + "\":" + value() + "}";
    };
  }

  Question question(boolean ranged) {
    StringJoiner where = new StringJoiner(",", "{", "}");
    for (String field : FIELDS.subList(0, pick(List.of(1, 1, 2, 2, 2, 3)))) {
      boolean range = (ranged || !field.equals("a")) && random.nextInt(3) > 0;
      where.add(
          "\""
              + field
              + "\":"
              + (range
                  ? range()
                  : random.nextInt(4) == 0 && (ranged || !field.equals("a")) ? list() : scalar()));
    }
    return new Question(where.toString(), random.nextBoolean());
  }

  private String list() {
    return Stream.generate(this::scalar)
        .limit(random.nextInt(5))
        .collect(Collectors.joining(",", "{\"in\":[", "]}"));
  }

  private String range() {
    boolean numbers = random.nextBoolean();
    String lower = "\"%s\":%s".formatted(pick(List.of("gt", "gte")), numbers ? number() : string());
    String upper = "\"%s\":%s".formatted(pick(List.of("lt", "lte")), numbers ? number() : string());
    return "{" + pick(List.of(lower, upper, lower + "," + upper)) + "}";
  }

  private String value() {
    return switch (random.nextInt(12)) {
      case 0 -> "{}";
      case 1, 2, 3, 4 ->
          Stream.generate(this::scalar)
              .limit(random.nextInt(5))
              .collect(Collectors.joining(",", "[", "]"));
      default -> scalar();
    };
  }

  /** Each repeat counts as a value. */
  private String many() {
    return "[" + (pick(NUMBERS) + ",").repeat(64) + scalar() + "]";
  }

  private String scalar() {
    return random.nextInt(8) == 0 ? pick(OTHERS) : random.nextBoolean() ? number() : string();
  }

  private String number() {
    return longValues && random.nextBoolean()
        ? pick(List.of("", "-")) + "0." + nearTheCut("1")
        : pick(NUMBERS);
  }

  private String string() {
    return longValues && random.nextBoolean() ? '"' + nearTheCut("a") + '"' : pick(STRINGS);
  }

  private String nearTheCut(String character) {
    return character.repeat(random.nextInt(495, 506)) + random.nextInt(3);
  }

  private void maybe(Runnable action) {
    if (random.nextInt(8) > 0) {
      action.run();
    }
  }

  private <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
