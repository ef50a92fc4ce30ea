package dev.cellar.http;

import static dev.cellar.json.JsonBuffer.syntax;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.error.Problem;
import dev.cellar.json.JsonBuffer;
import dev.cellar.json.JsonWriter;
import dev.cellar.util.Bytes;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An answer to a request. */
public record Response(int status, List<Header> headers, Bytes body) {
  /** The header with which DynamoDB's clients check a body as it arrives. */
  public static final String CHECKSUM = "x-amz-crc32";

  public static final Response NO_CONTENT = new Response(204, List.of(), Bytes.EMPTY);

  private static final byte[] TITLE = syntax("{'type':'about:blank','title':");
  private static final byte[] STATUS = syntax(",'status':");
  private static final byte[] CODE = syntax(",'code':");
  private static final byte[] DETAIL = syntax(",'detail':");
  private static final byte[] INDEX = syntax(",'index':");

  /** Of several with one name, the last is sent. */
  public record Header(String name, String value) {}

  public static Response of(String contentType, Bytes body) {
    return new Response(200, List.of(new Header("Content-Type", contentType)), body);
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
    JsonBuffer out = new JsonBuffer(256);
    out.append(TITLE).string(HttpResponseStatus.valueOf(status).reasonPhrase());
    out.append(STATUS).number(status).append(CODE).string(problem.code().wireName());
    out.append(DETAIL).string(problem.briefDetail());
    if (index != null) {
      out.append(INDEX).number(index);
    }
    Response response =
        of("application/problem+json", out.append('}').toBytes()).withStatus(status);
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
    List<Header> kept = headers.stream().filter(it -> !it.name.equals("Content-Type")).toList();
    return new Response(304, kept, Bytes.EMPTY);
  }

  public Response withStatus(int changed) {
    return new Response(changed, headers, body);
  }

  public Response with(String header, String value) {
    List<Header> more = new ArrayList<>(headers.size() + 1);
    more.addAll(headers);
    more.add(new Header(header, value));
    return new Response(status, more, body);
  }

  boolean has(String header) {
    for (Header present : headers) {
      if (present.name.equals(header)) {
        return true;
      }
    }
    return false;
  }
}
