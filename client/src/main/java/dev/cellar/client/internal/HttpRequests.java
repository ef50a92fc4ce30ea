package dev.cellar.client.internal;

import dev.cellar.api.ErrorCode;
import dev.cellar.client.ApiRequest;
import dev.cellar.client.Json;
import java.net.URI;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.apache.hc.core5.http.ClassicHttpRequest;
import org.apache.hc.core5.http.io.entity.ByteArrayEntity;
import org.apache.hc.core5.http.message.BasicClassicHttpRequest;

/** Turns a request of the API into one of HTTP. No caller's text can change its framing. */
public final class HttpRequests {
  private static final Set<String> FRAMING =
      Set.of("connection", "content-length", "expect", "host", "transfer-encoding", "upgrade");

  private HttpRequests() {}

  public static void checkHeader(String name, String value) {
    if (!isWord(name) || !isPrintable(value)) {
      throw new IllegalArgumentException("the header " + name + " must be printable ASCII");
    }
    if (FRAMING.contains(name.toLowerCase(Locale.ROOT))) {
      throw new IllegalArgumentException("the header " + name + " is the client's own");
    }
  }

  /** {@code shared} headers have been checked. Throws {@link AttemptFailure.Thrown}. */
  static ClassicHttpRequest build(String node, ApiRequest request, Map<String, String> shared) {
    String url;
    try {
      url = node + request.target();
      if (!isPlainUrl(url)) {
        url = URI.create(url).toASCIIString();
      }
      request.headers().forEach(HttpRequests::checkHeader);
      if (!isWord(request.method())) {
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
      built.setEntity(new ByteArrayEntity(PackageAccess.get().array(body), null));
      built.setHeader("Content-Type", "application/json");
    }
    if (body != null || !request.method().equals("GET")) {
      built.setHeader("Content-Length", bodyBytes(request));
    }
    request.headers().forEach(built::setHeader);
    return built;
  }

  /** Whether a path's segment or a parameter can stand in a URL as it is. */
  public static boolean isWord(String text) {
    return !text.isEmpty() && consistsOf(text, "_.-");
  }

  /** Whether it surely needs no escapes, and so no parsing. */
  private static boolean isPlainUrl(String url) {
    return consistsOf(url, "/:.-_?=&");
  }

  /** Whether it has only ASCII letters, digits and these marks. */
  private static boolean consistsOf(String text, String marks) {
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      boolean letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
      if (!letter && (c < '0' || c > '9') && marks.indexOf(c) < 0) {
        return false;
      }
    }
    return true;
  }

  private static boolean isPrintable(String text) {
    for (int i = 0; i < text.length(); i++) {
      if (text.charAt(i) < ' ' || text.charAt(i) > '~') {
        return false;
      }
    }
    return true;
  }

  public static int bodyBytes(ApiRequest request) {
    return request.body() == null ? 0 : request.body().size();
  }
}
