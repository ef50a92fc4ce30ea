package dev.cellar.http;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import java.util.Locale;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Keeps web pages away from a node on loopback. A page can make a browser send requests there, and
 * read the answers too by pointing its own name at 127.0.0.1, but it cannot choose these headers.
 */
record OriginCheck(String ownHost) {
  private static final Pattern PORT = Pattern.compile(":[0-9]+$");
  private static final Pattern LOOPBACK =
      Pattern.compile("localhost|127(\\.[0-9]{1,3}){3}|\\[::1]");

  void check(@Nullable String host, @Nullable String origin) {
    String name = host == null ? "" : PORT.matcher(host).replaceFirst("").toLowerCase(Locale.ROOT);
    if (!LOOPBACK.matcher(name).matches() && !name.equalsIgnoreCase(ownHost)) {
      throw new ProblemException(
          ErrorCode.FOREIGN_ORIGIN,
          "the Host header must name this node, such as 127.0.0.1 or localhost");
    }
    if (origin != null && !origin.equalsIgnoreCase("http://" + host)) {
      throw new ProblemException(
          ErrorCode.FOREIGN_ORIGIN, "requests from pages of another Origin are refused");
    }
  }
}
