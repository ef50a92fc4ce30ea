package dev.cellar.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonRawValue;
import com.fasterxml.jackson.annotation.JsonValue;
import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.cfg.JsonNodeFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.cellar.api.JsonSyntax;
import dev.cellar.api.Limits;
import dev.cellar.client.internal.AttemptFailure;
import dev.cellar.client.internal.PackageAccess;
import dev.cellar.client.internal.TimeMapping;
import dev.cellar.client.internal.Utf8;
import java.io.IOException;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * One well-formed JSON value, kept as the bytes that it was given. Two are equal when their bytes
 * are. The factories throw {@link InvalidRequestException} for what Cellar would not store.
 */
public final class Json {
  public static final int MAX_BYTES = Limits.MAX_BODY_BYTES;
  public static final int MAX_DEPTH = Limits.MAX_DEPTH;
  public static final Json NULL = new Json("null".getBytes(UTF_8));

  static {
    PackageAccess.install(
        new PackageAccess() {
          @Override
          public Json json(byte[] trusted) {
            return new Json(trusted);
          }

          @Override
          public byte[] array(Json json) {
            return json.bytes;
          }

          @Override
          public CellarException exception(AttemptFailure failure, boolean outcomeUnknown) {
            return outcomeUnknown
                ? new OutcomeUnknownException(failure)
                : CellarException.of(failure);
          }
        });
  }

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

    return checked(utf8.clone());
  }

  /** Maps a record, bean, map, list or scalar. A {@code String} becomes a JSON string. */
  public static Json from(@Nullable Object value) {
    if (value instanceof Json json) {
      return json;
    }
    // The usual operands of a condition or an update need no data binding.
    if (value instanceof Integer || value instanceof Long || value instanceof Boolean) {
      return parse(value.toString());
    }
    return from(value, Mapping.MAPPER);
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
    return JsonSyntax.newFactory();
  }

  /** A parser's complaint, without its advice to programmers. */
  public static String explain(JsonProcessingException e) {
    return JsonSyntax.explain(e);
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

  private static Json checked(byte[] bytes) {
    return new Json(AttemptFailure.checking(() -> JsonSyntax.checkBody(bytes)));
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
