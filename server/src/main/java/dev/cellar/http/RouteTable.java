package dev.cellar.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.util.Bytes;
import java.net.URLDecoder;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Finds a request's route. Paths are never normalized and are decoded once, segment by segment,
 * since a row key may be any text, dots and slashes included.
 */
public final class RouteTable {
  /** A route, with the values of its path's names and of the query's parameters. */
  record Match(Route route, Map<String, Bytes> path, Map<String, Bytes> query) {}

  /** Each route with the segments of its template, in the order of their declaration. */
  private final Map<Route, List<String>> templates = new LinkedHashMap<>();

  public RouteTable(List<Route> routes) {
    routes.forEach(route -> templates.put(route, List.of(route.template().split("/", -1))));
  }

  public List<Route> routes() {
    return List.copyOf(templates.keySet());
  }

  Match match(String method, String path, @Nullable String query) {
    String[] segments = path.split("/", -1);
    Set<String> otherMethods = new TreeSet<>();
    for (var candidate : templates.entrySet()) {
      Route route = candidate.getKey();
      if (fits(candidate.getValue(), segments)) {
        if (route.method().equals(method.equals("HEAD") ? "GET" : method)) {
          return new Match(route, names(candidate.getValue(), segments), parameters(route, query));
        }
        otherMethods.add(route.method());
      }
    }
    if (otherMethods.isEmpty()) {
      throw new ProblemException(
          ErrorCode.NO_SUCH_ROUTE,
          "there is no such path; a slash within a key is written %2F, and /openapi.yaml lists the paths");
    }
    String allowed = String.join(", ", otherMethods);
    throw new Problem(ErrorCode.METHOD_NOT_ALLOWED, "this path takes " + allowed, allowed)
        .exception();
  }

  private static boolean fits(List<String> template, String[] segments) {
    if (template.size() != segments.length) {
      return false;
    }
    for (int i = 0; i < segments.length; i++) {
      if (!template.get(i).startsWith("{") && !template.get(i).equals(segments[i])) {
        return false;
      }
    }
    return true;
  }

  private static Map<String, Bytes> names(List<String> template, String[] segments) {
    Map<String, Bytes> values = new HashMap<>();
    for (int i = 0; i < segments.length; i++) {
      String segment = template.get(i);
      if (segment.startsWith("{")) {
        values.put(
            segment.substring(1, segment.length() - 1), decode(segments[i].replace("+", "%2B")));
      }
    }
    return values;
  }

  private static Map<String, Bytes> parameters(Route route, @Nullable String query) {
    Map<String, Bytes> values = new HashMap<>();
    for (String pair : query == null ? new String[0] : query.split("&", -1)) {
      if (pair.isEmpty()) {
        continue;
      }
      String[] halves = pair.split("=", 2);
      String name = decode(halves[0]).text();
      if (!route.parameters().contains(name)) {
        throw JsonFields.unknown("parameter", name, route.parameters());
      }
      if (values.put(name, halves.length == 1 ? Bytes.EMPTY : decode(halves[1])) != null) {
        throw ProblemException.badRequest("the parameter '" + name + "' is given twice");
      }
    }
    return values;
  }

  /** Latin-1 maps bytes to characters one to one, so bad UTF-8 survives to be refused. */
  private static Bytes decode(String text) {
    try {
      return Bytes.wrap(URLDecoder.decode(text, ISO_8859_1).getBytes(ISO_8859_1));
    } catch (IllegalArgumentException e) {
      throw ProblemException.badRequest(
          "the URL has a % that is not followed by two hex digits; a % within a key is written %25");
    }
  }
}
