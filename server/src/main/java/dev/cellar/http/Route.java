package dev.cellar.http;

import java.util.Set;
import java.util.function.Function;

/**
 * One method on one path.
 *
 * @param template a path in which {@code {name}} stands for one segment
 * @param parameters the query parameters that it takes; any other is refused by name
 * @param filters whether a token that is limited to some datastores may call it although its path
 *     has no {@code {datastore}} or {@code {queue}}, because it shows only what that token covers
 * @param conditional whether the handler evaluates {@code If-Match} and {@code If-None-Match}; any
 *     other route refuses them
 * @param handler runs on a virtual thread, and refuses by throwing a {@link CellarException}
 */
public record Route(
    String method,
    String template,
    Access access,
    Set<String> parameters,
    int maxBodyBytes,
    boolean filters,
    boolean conditional,
    Function<Request, Response> handler) {
  private static final int SMALL_BODY_BYTES = 64 << 10;

  /** What a caller must be allowed to do. */
  public enum Access {
    /** Anyone may call it. */
    OPEN,
    READ,
    WRITE,
    ADMIN,
    /** Only the cluster's own nodes may call it. It is no part of the public API. */
    NODE
  }

  /** {@code line} is a method and a template, such as {@code GET /v1/cluster}. */
  public static Route of(String line, Access access, Function<Request, Response> handler) {
    int space = line.indexOf(' ');
    return new Route(
        line.substring(0, space),
        line.substring(space + 1),
        access,
        Set.of(),
        SMALL_BODY_BYTES,
        false,
        false,
        handler);
  }

  public Route taking(String... names) {
    return new Route(
        method, template, access, Set.of(names), maxBodyBytes, filters, conditional, handler);
  }

  public Route withBodyUpTo(int bytes) {
    return new Route(method, template, access, parameters, bytes, filters, conditional, handler);
  }

  public Route filtered() {
    return new Route(
        method, template, access, parameters, maxBodyBytes, true, conditional, handler);
  }

  public Route evaluatingConditions() {
    return new Route(method, template, access, parameters, maxBodyBytes, filters, true, handler);
  }
}
