package dev.cellar.http;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.api.ErrorCode;
import dev.cellar.api.Units;
import dev.cellar.error.ProblemException;
import dev.cellar.json.JsonText;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The members of a small JSON object of settings. A member that is null counts as not given. */
public record JsonFields(ObjectNode object) {
  /** A tree takes many times the memory of its text, and a body with a cursor may be large. */
  private static final int MAX_TOKENS = 10_000;

  public static final ObjectMapper MAPPER =
      JsonMapper.builder(
              JsonFactory.builder()
                  .streamReadConstraints(
                      StreamReadConstraints.builder().maxTokenCount(MAX_TOKENS).build())
                  .build())
          .enable(DeserializationFeature.FAIL_ON_READING_DUP_TREE_KEY)
          .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
          .build();

  private static final Pattern WHOLE_NUMBER = Pattern.compile("-?[0-9]{1,18}");

  static JsonFields parse(Bytes body, Set<String> allowed) {
    JsonNode tree = body.length() == 0 ? MAPPER.createObjectNode() : tree(body);
    if (!(tree instanceof ObjectNode object)) {
      throw ProblemException.badRequest("the body must be a JSON object");
    }
    for (var member : object.properties()) {
      if (!allowed.contains(member.getKey())) {
        throw unknown("setting", member.getKey(), allowed);
      }
    }
    return new JsonFields(object);
  }

  public static JsonNode tree(Bytes body) {
    try {
      return MAPPER.readTree(JsonText.checkBody(body).array());
    } catch (IOException | NumberFormatException e) {
      throw ProblemException.badRequest(
          "the body repeats a member, or has far too many values, or a name or a number that is far too long");
    }
  }

  public static ProblemException unknown(String kind, String name, Set<String> allowed) {
    return new ProblemException(
        ErrorCode.UNKNOWN_PARAMETER,
        "unknown %s '%s'; %s"
            .formatted(
                kind,
                name,
                allowed.isEmpty()
                    ? "there are none here"
                    : "the known ones are " + String.join(", ", new TreeSet<>(allowed))));
  }

  public static long inRange(String name, String text, long least, long most) {
    if (!WHOLE_NUMBER.matcher(text).matches()
        || Long.parseLong(text) < least
        || Long.parseLong(text) > most) {
      throw ProblemException.badRequest(
          "%s must be a whole number from %d to %d, not '%s'".formatted(name, least, most, text));
    }
    return Long.parseLong(text);
  }

  /** A duration such as {@code 30s}. {@code name} is the setting to blame for a bad one. */
  public static long micros(String name, String text) {
    return ProblemException.translating(() -> Units.DURATION.parse(name, text));
  }

  /** A lifetime in microseconds, or 0 if none is given. */
  public static long ttl(Optional<String> text) {
    long micros = text.map(it -> micros("ttl", it)).orElse(0L);
    if (text.isPresent() && micros == 0) {
      throw ProblemException.badRequest("ttl must be above zero");
    }
    return micros;
  }

  /** The constant that the text spells. A refusal also lists the words that the caller handles. */
  public static <E extends Enum<E>> E choice(
      String name, String text, Class<E> type, String... others) {
    for (E constant : type.getEnumConstants()) {
      if (word(constant).equals(text)) {
        return constant;
      }
    }
    List<String> words =
        Stream.concat(Stream.of(type.getEnumConstants()).map(JsonFields::word), Stream.of(others))
            .toList();
    throw ProblemException.badRequest(
        "%s must be one of %s, not '%s'".formatted(name, String.join(", ", words), text));
  }

  /** A constant as the API spells it. */
  public static String word(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  /** Whether the member is there, even as null. */
  public boolean has(String name) {
    return object.has(name);
  }

  public Optional<JsonNode> value(String name) {
    return Optional.ofNullable(object.get(name)).filter(value -> !value.isNull());
  }

  public Optional<String> text(String name) {
    return typed(name, JsonNode::isTextual, "a string").map(JsonNode::asText);
  }

  public Optional<Boolean> flag(String name) {
    return typed(name, JsonNode::isBoolean, "true or false").map(JsonNode::asBoolean);
  }

  public Optional<Long> number(String name, long least, long most) {
    return typed(name, JsonNode::isNumber, "a number")
        .map(value -> inRange(name, value.asText(), least, most));
  }

  /** In microseconds. */
  public Optional<Long> duration(String name) {
    return value(name).map(value -> micros(name, value.asText()));
  }

  public <E extends Enum<E>> Optional<E> choice(String name, Class<E> type) {
    return text(name).map(text -> choice(name, text, type));
  }

  private Optional<JsonNode> typed(String name, Predicate<JsonNode> test, String expected) {
    Optional<JsonNode> value = value(name);
    if (value.isPresent() && !test.test(value.get())) {
      throw ProblemException.badRequest(name + " must be " + expected);
    }
    return value;
  }
}
