package dev.cellar.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cellar.client.internal.AttemptFailure;
import dev.cellar.client.internal.HttpRequests;
import dev.cellar.client.internal.Utf8;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Any request of the HTTP API, for {@link CellarClient#call(ApiRequest)}.
 *
 * @param target the encoded path and query
 * @param effect what the request may change, which decides when it is resent
 * @param holdTime how long the server may hold it by design, which is added to the timeouts
 */
public record ApiRequest(
    String method,
    String target,
    Map<String, String> headers,
    @Nullable Json body,
    Effect effect,
    Duration holdTime) {

  /** What sending a request does to the cluster. */
  public enum Effect {
    /** Nothing. The default for GET. */
    NONE,
    /** The same, however often it is sent. The default for PUT and DELETE. */
    IDEMPOTENT,
    /** Something each time, so it is resent only when it surely did nothing. */
    EACH_TIME
  }

  /** {@code of("GET", "datastores", name)} is {@code GET /v1/datastores/NAME}, safely encoded. */
  public static ApiRequest of(String method, String... segments) {
    StringBuilder path = new StringBuilder("/v1");
    for (String segment : segments) {
      if (segment.isEmpty()) {
        throw AttemptFailure.invalid("a name cannot be empty");
      }
      boolean dots = segment.equals(".") || segment.equals("..");
      path.append('/').append(dots ? segment.replace(".", "%2E") : encode(segment));
    }
    return at(method, path.toString());
  }

  /** Takes a path and query that are encoded already, such as {@code /v1/settings}. */
  public static ApiRequest at(String method, String target) {
    if (!target.startsWith("/")) {
      throw AttemptFailure.invalid("a path must start with a slash");
    }
    Effect effect =
        switch (method) {
          case "GET", "HEAD" -> Effect.NONE;
          case "PUT", "DELETE" -> Effect.IDEMPOTENT;
          default -> Effect.EACH_TIME;
        };
    return new ApiRequest(method, target, Map.of(), null, effect, Duration.ZERO);
  }

  /** Adds a query parameter, unless its value is null. */
  public ApiRequest query(String name, @Nullable Object value) {
    if (value == null) {
      return this;
    }
    String parameter =
        (target.indexOf('?') < 0 ? "?" : "&") + encode(name) + "=" + encode(value.toString());
    return new ApiRequest(method, target + parameter, headers, body, effect, holdTime);
  }

  /** Sets a header, unless its value is null. */
  public ApiRequest header(String name, @Nullable String value) {
    if (value == null) {
      return this;
    }
    if (headers.isEmpty()) {
      return new ApiRequest(method, target, Map.of(name, value), body, effect, holdTime);
    }
    Map<String, String> more = new HashMap<>(headers);
    more.put(name, value);
    return new ApiRequest(method, target, Map.copyOf(more), body, effect, holdTime);
  }

  public ApiRequest body(@Nullable Json body) {
    return new ApiRequest(method, target, headers, body, effect, holdTime);
  }

  public ApiRequest effect(Effect effect) {
    return new ApiRequest(method, target, headers, body, effect, holdTime);
  }

  public ApiRequest holdTime(Duration holdTime) {
    return new ApiRequest(method, target, headers, body, effect, holdTime);
  }

  private static String encode(String text) {
    if (HttpRequests.isWord(text)) {
      return text;
    }
    Utf8.encode("a name or parameter", text);
    return URLEncoder.encode(text, UTF_8).replace("+", "%20");
  }
}
