package dev.cellar.http;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.error.Problem;
import dev.cellar.json.JsonWriter;
import dev.cellar.util.Bytes;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** An answer to a request. */
public record Response(int status, Map<String, String> headers, Bytes body) {
  public static final Response NO_CONTENT = new Response(204, Map.of(), Bytes.EMPTY);

  public static Response of(String contentType, Bytes body) {
    return new Response(200, Map.of("Content-Type", contentType), body);
  }

  public static Response json(Bytes text) {
    return of("application/json", text);
  }

  public static Response json(JsonWriter.Content content) {
    return json(JsonWriter.write(content));
  }

  public static Response json(JsonNode tree) {
    return json(out -> out.json().writeTree(tree));
  }

  /** RFC 9457 problem details. {@code index} names the operation that failed an atomic batch. */
  public static Response problem(Problem problem, @Nullable Integer index) {
    int status = problem.code().status();
    ObjectNode details =
        JsonFields.MAPPER
            .createObjectNode()
            .put("type", "about:blank")
            .put("title", HttpResponseStatus.valueOf(status).reasonPhrase())
            .put("status", status)
            .put("code", problem.code().wireName())
            .put("detail", problem.briefDetail());
    if (index != null) {
      details.put("index", index);
    }
    Response response =
        json(details).withStatus(status).with("Content-Type", "application/problem+json");
    return switch (status) {
      case 401 -> response.with("WWW-Authenticate", "Bearer");
      case 405 -> response.with("Allow", String.valueOf(problem.hint()));
      case 415 ->
          problem.hint() == null
              ? response.with("Accept-Encoding", "identity")
              : response.with("Accept-Patch", problem.hint());
      case 429, 503 -> response.with("Retry-After", "1");
      default -> response;
    };
  }

  /** The same headers for a caller that has the body already. */
  public Response notModified() {
    Map<String, String> kept = new HashMap<>(headers);
    kept.remove("Content-Type");
    return new Response(304, kept, Bytes.EMPTY);
  }

  public Response withStatus(int changed) {
    return new Response(changed, headers, body);
  }

  public Response with(String header, String value) {
    Map<String, String> more = new HashMap<>(headers);
    more.put(header, value);
    return new Response(status, more, body);
  }
}
