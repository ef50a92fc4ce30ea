package dev.cellar.client.internal;

import dev.cellar.api.ErrorCode;
import dev.cellar.client.ApiRequest;
import dev.cellar.client.Json;
import java.io.ByteArrayInputStream;
import java.net.URI;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.hc.core5.http.ClassicHttpRequest;
import org.apache.hc.core5.http.io.entity.InputStreamEntity;
import org.apache.hc.core5.http.message.BasicClassicHttpRequest;

/** Turns a request of the API into one of HTTP. No caller's text can change its framing. */
public final class HttpRequests {
  private static final Pattern WORD = Pattern.compile("[A-Za-z0-9_.-]+");
  private static final Pattern PRINTABLE = Pattern.compile("[ -~]*");
  private static final Pattern FRAMING =
      Pattern.compile("(?i)connection|content-length|expect|host|transfer-encoding|upgrade");

  private HttpRequests() {}

  public static void checkHeader(String name, String value) {
    if (!WORD.matcher(name).matches() || !PRINTABLE.matcher(value).matches()) {
      throw new IllegalArgumentException("the header " + name + " must be printable ASCII");
    }
    if (FRAMING.matcher(name).matches()) {
      throw new IllegalArgumentException("the header " + name + " is the client's own");
    }
  }

  /** {@code shared} headers have been checked. Throws {@link AttemptFailure.Thrown}. */
  static ClassicHttpRequest build(String node, ApiRequest request, Map<String, String> shared) {
    String url;
    try {
      url = URI.create(node + request.target()).toASCIIString();
      request.headers().forEach(HttpRequests::checkHeader);
      if (!WORD.matcher(request.method()).matches()) {
        throw new IllegalArgumentException("the method must be one word");
      }
    } catch (IllegalArgumentException e) {
      throw AttemptFailure.of(ErrorCode.BAD_REQUEST, "cannot form the request: " + e.getMessage())
          .thrown();
    }
    int host = url.indexOf("://") + 3;
    int path = url.indexOf('/', host);
    ClassicHttpRequest built =
        new BasicClassicHttpRequest(request.method(), null, null, url.substring(path));
    built.setHeader("Host", url.substring(host, path));
    shared.forEach(built::setHeader);
    Json body = request.body();
    if (body != null) {
      // As a stream it passes through a small buffer; the JDK would keep one of the body's size.
      built.setEntity(
          new InputStreamEntity(
              new ByteArrayInputStream(PackageAccess.get().array(body)), body.size(), null));
      built.setHeader("Content-Type", "application/json");
    }
    if (body != null || !request.method().equals("GET")) {
      built.setHeader("Content-Length", bodyBytes(request));
    }
    request.headers().forEach(built::setHeader);
    return built;
  }

  public static int bodyBytes(ApiRequest request) {
    return request.body() == null ? 0 : request.body().size();
  }
}
