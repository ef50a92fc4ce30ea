package dev.cellar.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpHeaders;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/** Plain HTTP to one node, with no routing and no retries. Headers come as name, value, .... */
public record Http(String address, HttpClient client) {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final HttpClient CLIENT =
      HttpClient.newBuilder()
          .version(HttpClient.Version.HTTP_1_1)
          .proxy(HttpClient.Builder.NO_PROXY)
          .build();

  public Http(String address) {
    this(address, CLIENT);
  }

  /** HTTPS, with this trust and these keys. */
  public Http(String address, SSLContext tls) {
    this(
        address,
        HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .proxy(HttpClient.Builder.NO_PROXY)
            .sslContext(tls)
            .build());
  }

  /** A whole response. */
  @SuppressWarnings("ArrayRecordComponent") // Never compared; bodies can be large.
  public record Reply(int status, HttpHeaders headers, byte[] body) {
    public String text() {
      return new String(body, UTF_8);
    }

    public JsonNode json() {
      return parse(text());
    }

    /** The header's value, or null. */
    public @Nullable String header(String name) {
      return headers.firstValue(name).orElse(null);
    }

    /** Asserts a 2xx status. */
    public Reply ok() {
      assertThat(status).as(this::toString).isBetween(200, 299);
      return this;
    }

    /** Asserts the status. */
    public Reply expect(int expected) {
      assertThat(status).as(this::toString).isEqualTo(expected);
      return this;
    }

    /** Asserts a problem with this status and code, and returns its detail. */
    public String problem(int expected, String code) {
      assertThat(expect(expected).header("Content-Type")).startsWith("application/problem+json");
      assertThat(json().path("code").asText()).as(this::toString).isEqualTo(code);
      return json().path("detail").asText();
    }

    @Override
    public String toString() {
      return status + " " + new String(body, 0, Math.min(body.length, 500), UTF_8);
    }
  }

  public static JsonNode parse(String json) {
    try {
      return JSON.readTree(json);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Percent-encodes a path segment or a query value. */
  public static String encode(String text) {
    return URLEncoder.encode(text, UTF_8).replace("+", "%20").replace(".", "%2E");
  }

  /** The path of a cell. */
  public static String cell(String datastore, String row, String column) {
    return "/v1/datastores/" + datastore + "/rows/" + encode(row) + "/" + encode(column);
  }

  public Reply get(String path, String... headers) {
    return send("GET", path, new byte[0], headers);
  }

  public Reply put(String path, String body, String... headers) {
    return send("PUT", path, body.getBytes(UTF_8), headers);
  }

  public Reply patch(String path, String body, String... headers) {
    return send("PATCH", path, body.getBytes(UTF_8), headers);
  }

  public Reply post(String path, String body, String... headers) {
    return send("POST", path, body.getBytes(UTF_8), headers);
  }

  public Reply delete(String path, String... headers) {
    return send("DELETE", path, new byte[0], headers);
  }

  /** The items of a list, such as {@code cells}, from all of its pages. */
  public List<JsonNode> list(String path, String field) {
    List<JsonNode> items = new ArrayList<>();
    String after = "";
    while (true) {
      JsonNode page = get(path + after).ok().json();
      page.required(field).forEach(items::add);
      if (page.required("next").isNull()) {
        return items;
      }
      after = (path.contains("?") ? "&" : "?") + "after=" + encode(page.get("next").asText());
    }
  }

  /** Throws {@link UncheckedIOException} when no reply comes. */
  public Reply send(String method, String path, byte[] body, String... headers) {
    return send(Duration.ofSeconds(60), method, path, body, headers);
  }

  public Reply send(Duration limit, String method, String path, byte[] body, String... headers) {
    HttpRequest.Builder request =
        HttpRequest.newBuilder(
                URI.create((client.equals(CLIENT) ? "http://" : "https://") + address + path))
            .timeout(limit)
            .method(
                method,
                body.length == 0 ? BodyPublishers.noBody() : BodyPublishers.ofByteArray(body));
    if (headers.length > 0) {
      request.headers(headers);
    }
    try {
      var response = client.send(request.build(), BodyHandlers.ofByteArray());
      return new Reply(response.statusCode(), response.headers(), response.body());
    } catch (IOException e) {
      throw new UncheckedIOException(method + " " + address + path, e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException(e);
    }
  }
}
