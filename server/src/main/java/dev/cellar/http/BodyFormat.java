package dev.cellar.http;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.util.Bytes;
import io.vertx.core.MultiMap;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Refuses a body whose headers say that it is something else than Cellar would take it for: one
 * whole value in UTF-8, which under PATCH is a merge patch.
 */
final class BodyFormat {
  private static final String MERGE_PATCH = "application/merge-patch+json";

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

  private BodyFormat() {}

  static void check(String method, MultiMap headers, Bytes body) {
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
      checkType(method, type.toLowerCase(Locale.ROOT), body);
    }
  }

  private static void checkType(String method, String header, Bytes body) {
    String type = header.split(";", 2)[0].strip();
    if (method.equals("PATCH") && !type.equals(MERGE_PATCH) && !PLAIN_TYPES.contains(type)) {
      throw new Problem(
              ErrorCode.UNSUPPORTED_MEDIA_TYPE,
              "a PATCH takes an RFC 7396 merge patch, as %s, and not %s"
                  .formatted(MERGE_PATCH, type),
              MERGE_PATCH)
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
    return lines.stream().allMatch(line -> line.isBlank() || line.strip().equalsIgnoreCase(coding));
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
