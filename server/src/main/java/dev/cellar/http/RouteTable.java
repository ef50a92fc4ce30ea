package dev.cellar.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.util.Bytes;
import java.net.URLDecoder;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds a request's route. Paths are never normalized and are decoded once, segment by segment,
 * since a row key may be any text, dots and slashes included.
 */
public final class RouteTable {
  /** A route, with the values of its path's names and of the query's parameters. */
  record Match(Route route, Map<String, Bytes> path, Map<String, Bytes> query) {}

  /** A route with the segments of its template. Each is either a literal or a name. */
  private record Template(Route route, List<Segment> segments) {}

  private record Segment(String text, boolean named) {
    static Segment of(String text) {
      boolean named = text.startsWith("{");
      return new Segment(named ? text.substring(1, text.length() - 1) : text, named);
    }
  }

  private final List<Route> routes;

  /** By their number of segments, and then in the order of their declaration. */
  private final Map<Integer, List<Template>> templates;

  public RouteTable(List<Route> routes) {
    this.routes = List.copyOf(routes);
    templates =
        routes.stream()
            .map(it ->
                new Template(it, Stream.of(it.template().split("/", -1)).map(Segment::of).toList()))
            .collect(Collectors.groupingBy(it -> it.segments.size()));
  }

  public List<Route> routes() {
    return routes;
  }

  Match match(String method, String path, @Nullable String query) {
    String[] segments = path.split("/", -1);
    String wanted = method.equals("HEAD") ? "GET" : method;
    List<Template> candidates = templates.getOrDefault(segments.length, List.of());
    for (Template candidate : candidates) {
      Route route = candidate.route;
      if (route.method().equals(wanted) && fits(candidate.segments, segments)) {
        return new Match(
            route,
            names(candidate.segments, segments),
            query == null ? Map.of() : parameters(route, query));
      }
    }
    Set<String> otherMethods = new TreeSet<>();
    candidates.stream()
        .filter(it -> fits(it.segments, segments))
        .forEach(it -> otherMethods.add(it.route.method()));
    if (otherMethods.isEmpty()) {
      throw new ProblemException(
          ErrorCode.NO_SUCH_ROUTE,
          "there is no such path; a slash within a key is written %2F, and /openapi.yaml lists the paths");
    }
    String allowed = String.join(", ", otherMethods);
    throw new Problem(ErrorCode.METHOD_NOT_ALLOWED, "this path takes " + allowed, allowed)
        .exception();
  }

  private static boolean fits(List<Segment> template, String[] segments) {
    for (int i = segments.length - 1; i >= 0; i--) {
      Segment segment = template.get(i);
      if (!segment.named && !segment.text.equals(segments[i])) {
        return false;
      }
    }
    return true;
  }

  private static Map<String, Bytes> names(List<Segment> template, String[] segments) {
    Map<String, Bytes> values = new HashMap<>();
    for (int i = 0; i < segments.length; i++) {
      Segment segment = template.get(i);
      if (segment.named) {
        values.put(segment.text, decode(segments[i].replace("+", "%2B")));
      }
    }
    return values;
  }

  private static Map<String, Bytes> parameters(Route route, String query) {
    Map<String, Bytes> values = new HashMap<>();
    for (String pair : query.split("&", -1)) {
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
      boolean plain = text.indexOf('%') < 0 && text.indexOf('+') < 0;
      return Bytes.wrap((plain ? text : URLDecoder.decode(text, ISO_8859_1)).getBytes(ISO_8859_1));
    } catch (IllegalArgumentException e) {
      throw ProblemException.badRequest(
          "the URL has a % that is not followed by two hex digits; a % within a key is written %25");
    }
  }
}
