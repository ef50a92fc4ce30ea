package dev.cellar.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonRawValue;
import com.fasterxml.jackson.annotation.JsonValue;
import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.cfg.JsonNodeFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * One well-formed JSON value, kept as the bytes that it was given. Two are equal when their bytes
 * are. The factories throw {@link InvalidRequestException} for what Cellar would not store.
 */
public final class Json {
  public static final int MAX_BYTES = 16 << 20;
  public static final int MAX_DEPTH = 256;
  public static final Json NULL = new Json("null".getBytes(UTF_8));

  /** Loaded on first use: callers with raw JSON never pay for data binding. */
  private static final class Mapping {
    static final ObjectMapper MAPPER =
        JsonMapper.builder(newFactory())
            .addModule(TimeMapping.module()) // First, so that a module on the class path prevails.
            .findAndAddModules()
            .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
            .disable(DeserializationFeature.ACCEPT_FLOAT_AS_INT)
            .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
            .disable(JsonNodeFeature.STRIP_TRAILING_BIGDECIMAL_ZEROES)
            .build();
  }

  private final byte[] bytes;

  private Json(byte[] bytes) {
    this.bytes = bytes;
  }

  /** Takes JSON text, such as <code>{"fare":7.50}</code>. */
  public static Json parse(String text) {
    return checked(Utf8.encode("the body", text));
  }

  /** Takes a copy of JSON text in UTF-8. */
  public static Json parse(byte[] utf8) {
    try {
      UTF_8.newDecoder().decode(ByteBuffer.wrap(utf8));
    } catch (CharacterCodingException e) {
      throw malformed("it is not UTF-8");
    }
    return checked(utf8.clone());
  }

  /** Maps a record, bean, map, list or scalar. A {@code String} becomes a JSON string. */
  public static Json from(@Nullable Object value) {
    return value instanceof Json json ? json : from(value, Mapping.MAPPER);
  }

  /** Maps a value with a mapper of your own. */
  public static Json from(@Nullable Object value, ObjectMapper mapper) {
    try {
      return checked(mapper.writeValueAsBytes(value));
    } catch (JsonProcessingException e) {
      throw new IllegalArgumentException("cannot map the value to JSON: " + e.getMessage(), e);
    }
  }

  /**
   * A Jackson factory with a node's limits, for mappers of your own. No mapper reads half a
   * surrogate pair in a member's name; {@link #text} has such a body.
   */
  public static JsonFactory newFactory() {
    return JsonFactory.builder()
        .disable(JsonFactory.Feature.CHARSET_DETECTION)
        .disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
        .disable(JsonFactory.Feature.FAIL_ON_SYMBOL_HASH_OVERFLOW)
        .enable(StreamReadFeature.USE_FAST_BIG_NUMBER_PARSER)
        .streamReadConstraints(
            StreamReadConstraints.builder()
                .maxNumberLength(MAX_BYTES)
                .maxNameLength(MAX_BYTES)
                .build())
        .build();
  }

  /** A parser's complaint, without its advice to programmers. */
  public static String explain(JsonProcessingException e) {
    return e.getOriginalMessage()
        .replaceFirst(
            "(?s)( \\((start marker|for \\w+ starting) at|: enable `| \\(not recognized as one| \\(consider enabling).*",
            "");
  }

  /** Takes, without a check or a copy, bytes that a node sent or the client wrote. */
  static Json trusted(byte[] bytes) {
    return new Json(bytes);
  }

  /**
   * Maps to a type. Fields that it lacks are skipped; untyped fractions are {@code BigDecimal}s.
   */
  public <T> T as(Class<T> type) {
    return as(Mapping.MAPPER.readerFor(type));
  }

  public <T> T as(TypeReference<T> type) {
    return as(Mapping.MAPPER.readerFor(type));
  }

  /** Maps with a reader of your own, such as {@code mapper.readerFor(Trip.class)}. */
  @SuppressWarnings("TypeParameterUnusedInFormals") // ObjectReader is untyped in the same way.
  public <T> T as(ObjectReader reader) {
    try {
      return reader.readValue(bytes);
    } catch (IOException e) {
      throw new IllegalArgumentException("cannot map the JSON: " + e.getMessage(), e);
    }
  }

  /** The value as a tree whose numbers keep all their digits. */
  public JsonNode tree() {
    return as(JsonNode.class);
  }

  /** The JSON text. It is also what stands for this value inside one that is mapped. */
  @JsonValue
  @JsonRawValue
  public String text() {
    return new String(bytes, UTF_8);
  }

  public byte[] bytes() {
    return bytes.clone();
  }

  /** The length in bytes. */
  public int size() {
    return bytes.length;
  }

  byte[] array() {
    return bytes;
  }

  /** Whether whitespace surrounds the value. That would be lost inside a larger document. */
  boolean isPadded() {
    return ReplyParser.isSpace(bytes[0]) || ReplyParser.isSpace(bytes[bytes.length - 1]);
  }

  private static Json checked(byte[] bytes) {
    if (bytes.length > MAX_BYTES) {
      throw new InvalidRequestException(
          AttemptFailure.of(
              413, AttemptFailure.TOO_LARGE, "the body is larger than the limit of 16 MiB"));
    }
    try (JsonParser parser = ReplyParser.FACTORY.createParser(SurrogateNames.masked(bytes))) {
      int depth = 0;
      do {
        JsonToken token = parser.nextToken();
        if (token == null) {
          throw malformed("it is empty");
        }
        depth += token.isStructStart() ? 1 : token.isStructEnd() ? -1 : 0;
        if (depth > MAX_DEPTH) {
          throw new InvalidRequestException(
              AttemptFailure.of(
                  400, "too-deep", "the body nests deeper than the limit of 256 levels"));
        }
      } while (depth > 0);
      if (parser.nextToken() != null) {
        throw malformed("more follows the first value");
      }
      return new Json(bytes);
    } catch (IOException e) {
      throw malformed(ReplyParser.explain(e));
    }
  }

  private static InvalidRequestException malformed(String why) {
    return new InvalidRequestException(
        AttemptFailure.of(400, "malformed-json", "the body is not JSON: " + why));
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Json json && Arrays.equals(bytes, json.bytes);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(bytes);
  }

  @Override
  public String toString() {
    return text();
  }
}
