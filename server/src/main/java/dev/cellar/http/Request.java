package dev.cellar.http;

import dev.cellar.api.ErrorCode;
import dev.cellar.api.Limits;
import dev.cellar.auth.Grant;
import dev.cellar.error.ProblemException;
import dev.cellar.util.Bytes;
import io.vertx.core.MultiMap;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/** A request whose route is known and whose body has arrived. Its accessors refuse bad values. */
public final class Request {
  public static final int DEFAULT_LIMIT = 100;
  public static final int MAX_LIMIT = Limits.MAX_PAGE_SIZE;
  private static final Pattern NAME = Pattern.compile("[A-Za-z0-9][A-Za-z0-9_.-]{0,63}");

  /** Without dates or ranges these could only ask for less than the whole answer. */
  private static final Set<String> HARMLESS_ON_READS = Set.of("if-modified-since", "if-range");

  private final RouteTable.Match match;
  private final MultiMap headers;
  private final Bytes body;
  private final Grant grant;
  private final Caller caller;

  /** Refuses a request with a header that the route would wrongly ignore. */
  Request(RouteTable.Match match, MultiMap headers, Bytes body, Grant grant, Caller caller) {
    BodyFormat.check(match.route().method(), headers, body);
    checkConditions(match.route(), headers);
    this.caller = caller;
    this.match = match;
    this.headers = headers;
    this.body = body;
    this.grant = grant;
    if (match.route().method().equals("DELETE")) {
      fields(); // No delete takes a body, and one that narrows the delete must not be ignored.
    }
  }

  /** What the caller may do. The route's own access has been checked. */
  public Grant grant() {
    return grant;
  }

  public Caller caller() {
    return caller;
  }

  public Bytes body() {
    return body;
  }

  /**
   * The body as an object that may have these members and no others. An empty body is {@code {}}.
   */
  public JsonFields fields(String... allowed) {
    return JsonFields.parse(body, Set.of(allowed));
  }

  /** A segment of the path, or the parameter that stands in for it. */
  public Bytes path(String name) {
    return Optional.ofNullable(match.path().get(name))
        .or(() -> queryBytes(name))
        .orElseThrow(() -> ProblemException.badRequest("the parameter '" + name + "' is required"));
  }

  /** A path segment that names a datastore or the like. */
  public String name(String what) {
    return checkName(what, path(what).text());
  }

  public static String checkName(String what, String name) {
    if (!NAME.matcher(name).matches()) {
      throw ProblemException.badRequest(
          "every %s's name is 1 to 64 letters, digits, '_', '.' or '-', and starts with a letter or digit"
              .formatted(what));
    }
    return name;
  }

  public List<String> headerLines(String name) {
    return headers.getAll(name);
  }

  public Optional<String> header(String name) {
    List<String> values = headerLines(name);
    if (values.size() > 1) {
      throw ProblemException.badRequest("the header " + name + " is given twice");
    }
    return values.stream().findAny();
  }

  public Optional<Bytes> queryBytes(String name) {
    return Optional.ofNullable(match.query().get(name));
  }

  public Optional<String> query(String name) {
    return queryBytes(name).map(Bytes::text);
  }

  public Optional<Long> number(String name, long least, long most) {
    return query(name).map(text -> JsonFields.inRange(name, text, least, most));
  }

  public <E extends Enum<E>> Optional<E> choice(String name, Class<E> type) {
    return query(name).map(text -> JsonFields.choice(name, text, type));
  }

  public int limit() {
    return number("limit", 1, MAX_LIMIT).map(Long::intValue).orElse(DEFAULT_LIMIT);
  }

  /** Refuses every condition that the route would not evaluate. */
  private static void checkConditions(Route route, MultiMap headers) {
    for (String header : headers.names()) {
      String name = header.toLowerCase(Locale.ROOT);
      boolean evaluated =
          route.conditional()
              && (name.equals("if-match")
                  || name.equals("if-none-match")
                  || (name.equals("if-unmodified-since") && headers.contains("If-Match")));
      boolean harmless = route.method().equals("GET") && HARMLESS_ON_READS.contains(name);
      if ((name.equals("if") || name.startsWith("if-")) && !evaluated && !harmless) {
        throw new ProblemException(
            ErrorCode.UNSUPPORTED,
            header
                + " cannot be evaluated here; only a single cell takes If-Match and If-None-Match,"
                + " and a batch's operations take ifMatch and ifAbsent");
      }
    }
  }
}
