package dev.cellar.http;

import dev.cellar.api.ErrorCode;
import dev.cellar.api.Limits;
import dev.cellar.auth.Grant;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.model.RequestId;
import dev.cellar.util.Bytes;
import io.vertx.core.MultiMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A request whose route is known and whose body has arrived. Its accessors refuse bad values.
 *
 * @param grant what the caller may do. The route's own access has been checked.
 */
public record Request(
    RouteTable.Match match, MultiMap headers, Bytes body, Grant grant, Caller caller) {
  public static final int DEFAULT_LIMIT = 100;
  public static final int MAX_LIMIT = Limits.MAX_PAGE_SIZE;
  private static final int MAX_NAME_LENGTH = 64;
  private static final Pattern TABLE_NAME = Pattern.compile("[\\w.-]{3,255}");

  /** Without dates or ranges these could only ask for less than the whole answer. */
  private static final Set<String> HARMLESS_ON_READS = Set.of("if-modified-since", "if-range");

  private static final String MERGE_PATCH = "application/merge-patch+json";
  private static final String JSON_PATCH = "application/json-patch+json";

  private static final Pattern RETURN_REPRESENTATION =
      Pattern.compile("(?i)(?:^|,)\\s*+return\\s*+=\\s*+(\"?)representation\\1\\s*+(?:[,;]|$)");

  /** What clients send when they are told nothing, or only that it is JSON. */
  private static final Set<String> PLAIN_TYPES =
      Set.of(
          "",
          "application/json",
          "application/octet-stream",
          "application/x-www-form-urlencoded",
          "text/json",
          "text/plain");

  private static final Pattern CHARSET =
      Pattern.compile(";\\s*+charset\\s*+=\\s*+\"?([^;\"\\s]*+)");

  /** Refuses a request with a header that the route would wrongly ignore. */
  public Request {
    checkBody(match.route(), headers, body);
    checkConditions(match.route(), headers);
    if (body.length() > 0 && match.route().method().equals("DELETE")) {
      // No delete takes a body, and one that narrows the delete must not be ignored.
      JsonFields.parse(body, Set.of());
    }
  }

  /**
   * The body as an object that may have these members and no others. An empty body is {@code {}}.
   */
  public JsonFields fields(String... allowed) {
    return JsonFields.parse(body, Set.of(allowed));
  }

  /** A segment of the path, or the parameter that stands in for it. */
  public Bytes path(String name) {
    Bytes segment = match.path().get(name);
    return segment != null
        ? segment
        : queryBytes(name)
            .orElseThrow(
                () -> ProblemException.badRequest("the parameter '" + name + "' is required"));
  }

  /** A path segment that names a datastore or the like. */
  public String name(String what) {
    return checkName(what, path(what).text());
  }

  /** The same for a thing to be made, which cannot have a name that only a table can. */
  public String newName(String what) {
    return checkPlainName(what, path(what).text());
  }

  /** A datastore or an index may have been made by DynamoDB's API, which allows more names. */
  public static String checkName(String what, String name) {
    boolean wider =
        name.length() > MAX_NAME_LENGTH || (!name.isEmpty() && "_.-".indexOf(name.charAt(0)) >= 0);
    return wider
            && (what.equals("datastore") || what.equals("index"))
            && TABLE_NAME.matcher(name).matches()
        ? name
        : checkPlainName(what, name);
  }

  private static String checkPlainName(String what, String name) {
    boolean sound = !name.isEmpty() && name.length() <= MAX_NAME_LENGTH;
    for (int i = 0; sound && i < name.length(); i++) {
      char next = name.charAt(i);
      sound =
          (next < 128 && Character.isLetterOrDigit(next))
              || (i > 0 && (next == '_' || next == '.' || next == '-'));
    }
    if (!sound) {
      throw ProblemException.badRequest(
          "every %s's name is 1 to 64 letters, digits, '_', '.' or '-', and starts with a letter or digit"
              .formatted(what));
    }
    return name;
  }

  public List<String> headerLines(String name) {
    return headers.contains(name) ? headers.getAll(name) : List.of();
  }

  public Optional<String> header(String name) {
    List<String> values = headerLines(name);
    if (values.size() > 1) {
      throw ProblemException.badRequest("the header " + name + " is given twice");
    }
    return values.isEmpty() ? Optional.empty() : Optional.of(values.getFirst());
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

  public @Nullable RequestId requestId() {
    return RequestId.given(header("Idempotency-Key"), header("Cellar-Request-Id"));
  }

  public boolean hasJsonPatch() {
    return headerLines("Content-Type").stream()
        .anyMatch(it -> mediaType(it).equalsIgnoreCase(JSON_PATCH));
  }

  /** Whether it has RFC 7240's {@code Prefer: return=representation}. */
  public boolean prefersRepresentation() {
    return headers.contains("Prefer")
        && headerLines("Prefer").stream().anyMatch(RETURN_REPRESENTATION.asPredicate());
  }

  public int limit() {
    return number("limit", 1, MAX_LIMIT).map(Long::intValue).orElse(DEFAULT_LIMIT);
  }

  /** The same for the lists that may be read from end to end. */
  public int scanLimit() {
    return number("limit", 1, Limits.MAX_SCAN_PAGE_SIZE).map(Long::intValue).orElse(DEFAULT_LIMIT);
  }

  /** A parameter that is {@code true} or {@code false}, and false if it is not given. */
  public boolean flag(String name) {
    String text = query(name).orElse("false");
    if (!text.equals("true") && !text.equals("false")) {
      throw ProblemException.badRequest("%s must be true or false, not '%s'".formatted(name, text));
    }
    return text.equals("true");
  }

  /** Refuses every condition that the route would not evaluate. */
  private static void checkConditions(Route route, MultiMap headers) {
    for (Map.Entry<String, String> line : headers) {
      String header = line.getKey();
      if (!header.regionMatches(true, 0, "if", 0, 2)) {
        continue;
      }
      String name = header.toLowerCase(Locale.ROOT);
      boolean evaluated =
          route.traits().contains(Route.Trait.CONDITIONAL)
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

  /**
   * Refuses a body whose headers say that it is something else than Cellar would take it for: one
   * whole value in UTF-8, which under PATCH is a kind of patch that the route takes.
   */
  private static void checkBody(Route route, MultiMap headers, Bytes body) {
    if (headers.contains("Content-Range")) {
      throw new ProblemException(
          ErrorCode.UNSUPPORTED,
          "Content-Range is not supported; send the whole value, or a patch");
    }
    if (body.length() == 0) {
      return;
    }
    if (!only("identity", headers.getAll("Content-Encoding"))) {
      throw unsupported("Content-Encoding is not supported; send the body uncompressed");
    }
    if (!only("chunked", headers.getAll("Transfer-Encoding"))) {
      throw unsupported("the only Transfer-Encoding is chunked; send the body uncompressed");
    }
    for (String type : headers.getAll("Content-Type")) {
      if (!PLAIN_TYPES.contains(type)) {
        checkType(route, type.toLowerCase(Locale.ROOT), body);
      }
    }
  }

  private static String mediaType(String header) {
    return header.split(";", 2)[0].strip();
  }

  private static void checkType(Route route, String header, Bytes body) {
    String method = route.method();
    String type = mediaType(header);
    List<String> patches =
        route.traits().contains(Route.Trait.JSON_PATCH)
            ? List.of(MERGE_PATCH, JSON_PATCH)
            : List.of(MERGE_PATCH);
    if (method.equals("PATCH") && !patches.contains(type) && !PLAIN_TYPES.contains(type)) {
      throw new Problem(
              ErrorCode.UNSUPPORTED_MEDIA_TYPE,
              "this PATCH takes %s, and not %s".formatted(String.join(" or ", patches), type),
              String.join(", ", patches))
          .exception();
    }
    if (!method.equals("PATCH") && type.contains("patch+")) {
      throw unsupported("a %s does not apply a patch, so it takes no %s".formatted(method, type));
    }
    // Some clients name Latin-1 by default, which is harmless while the text is ASCII.
    Matcher charset = CHARSET.matcher(header);
    if (charset.find() && !charset.group(1).matches("utf-?8") && !isAsciiText(body)) {
      throw unsupported("the body must be UTF-8, and its Content-Type says " + charset.group(1));
    }
  }

  private static boolean only(String coding, List<String> lines) {
    return lines.isEmpty()
        || lines.stream().allMatch(line -> line.isBlank() || line.strip().equalsIgnoreCase(coding));
  }

  private static boolean isAsciiText(Bytes body) {
    for (byte next : body.array()) {
      if (next <= 0) {
        return false;
      }
    }
    return true;
  }

  private static ProblemException unsupported(String detail) {
    return new ProblemException(ErrorCode.UNSUPPORTED_MEDIA_TYPE, detail);
  }
}
