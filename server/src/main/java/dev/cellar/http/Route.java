package dev.cellar.http;

import dev.cellar.http.meters.Action;
import java.util.EnumSet;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One method on one path.
 *
 * @param template a path in which {@code {name}} stands for one segment
 * @param parameters the query parameters that it takes; any other is refused by name
 * @param action what its requests count as in the metrics of operations, if anything
 * @param handler runs on a virtual thread or as {@link Trait#QUICK} says, and refuses by throwing a
 *     {@code ProblemException}
 */
public record Route(
    String method,
    String template,
    Access access,
    Set<String> parameters,
    int maxBodyBytes,
    Set<Trait> traits,
    @Nullable Action action,
    Function<Request, Response> handler) {
  private static final int SMALL_BODY_BYTES = 64 << 10;

  /** What a caller must be allowed to do. */
  public enum Access {
    /** Anyone may call it. */
    OPEN,
    READ,
    BACKUP,
    WRITE,
    ADMIN,
    /** Only the cluster's own nodes may call it. It is no part of the public API. */
    NODE
  }

  /** What the server allows only on a route that declares it. */
  public enum Trait {
    /**
     * The handler shows only what the caller's token covers. So a token that is limited to some
     * datastores may call it, although its path has no {@code {datastore}} or {@code {queue}}.
     */
    FILTERED,
    /** The handler evaluates {@code If-Match} and {@code If-None-Match}. */
    CONDITIONAL,
    /** It writes nothing, as a GET does not, so none of its errors leaves doubt. */
    READ_ONLY,
    /** Its PATCH takes a JSON Patch as well as a merge patch. */
    JSON_PATCH,
    /**
     * It answers while the node cannot tell whether a token was revoked, as metrics must in an
     * outage. The handler then gets no grant.
     */
    OUTLASTS_OUTAGES,
    /**
     * Its handler often needs no wait, so a small request is first tried on the event loop. All
     * that the handler calls must keep the rule of {@link dev.cellar.util.Blocking}.
     */
    QUICK
  }

  /** {@code line} is a method and a template, such as {@code GET /v1/cluster}. */
  public static Route of(String line, Access access, Function<Request, Response> handler) {
    String[] words = line.split(" ", 2);
    return new Route(
        words[0], words[1], access, Set.of(), SMALL_BODY_BYTES, Set.of(), null, handler);
  }

  public Route taking(String... names) {
    return new Route(
        method, template, access, Set.of(names), maxBodyBytes, traits, action, handler);
  }

  public Route withBodyUpTo(int bytes) {
    return new Route(method, template, access, parameters, bytes, traits, action, handler);
  }

  public Route countedAs(Action counted) {
    return new Route(method, template, access, parameters, maxBodyBytes, traits, counted, handler);
  }

  public Route with(Trait trait) {
    Set<Trait> more = EnumSet.of(trait, traits.toArray(Trait[]::new));
    return new Route(method, template, access, parameters, maxBodyBytes, more, action, handler);
  }

  public Route handledBy(Function<Request, Response> other) {
    return new Route(method, template, access, parameters, maxBodyBytes, traits, action, other);
  }

  public boolean readOnly() {
    return method.equals("GET") || traits.contains(Trait.READ_ONLY);
  }

  public Route filtered() {
    return with(Trait.FILTERED);
  }

  public boolean filters() {
    return traits.contains(Trait.FILTERED);
  }

  public boolean conditional() {
    return traits.contains(Trait.CONDITIONAL);
  }
}
