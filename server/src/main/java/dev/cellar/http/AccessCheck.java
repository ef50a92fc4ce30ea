package dev.cellar.http;

import dev.cellar.api.ErrorCode;
import dev.cellar.auth.Authenticator;
import dev.cellar.auth.Grant;
import dev.cellar.auth.Grant.Role;
import dev.cellar.auth.Identity;
import dev.cellar.error.ProblemException;
import dev.cellar.util.Bytes;
import java.util.Locale;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Decides whether a caller may use a route: by its credentials, or without any by its origin. */
record AccessCheck(Authenticator tokens) {
  private static final Pattern PORT = Pattern.compile(":[0-9]+$");
  private static final Pattern LOOPBACK =
      Pattern.compile("localhost|127(\\.[0-9]{1,3}){3}|\\[::1]");

  /**
   * Keeps web pages away from a node on loopback. A page can make a browser send requests there,
   * and read the answers too by pointing its own name at 127.0.0.1, but it cannot choose these
   * headers.
   */
  static void checkOrigin(String ownHost, @Nullable String host, @Nullable String origin) {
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

  /** {@code member} says that the connection showed a certificate of this cluster's. */
  Identity admit(RouteTable.Match match, boolean member, @Nullable String authorization) {
    if (member) {
      return Identity.MEMBER;
    }
    return switch (match.route().access()) {
      case OPEN -> Identity.NOBODY;
      case READ ->
          match.route().traits().contains(Route.Trait.OUTLASTS_OUTAGES)
              ? checkLastKnown(match, authorization)
              : check(match, Role.READ, tokens.authenticate(authorization));
      case BACKUP -> check(match, Role.BACKUP, tokens.authenticate(authorization));
      case WRITE -> check(match, Role.WRITE, tokens.authenticate(authorization));
      case ADMIN -> check(match, Role.ADMIN, tokens.authenticate(authorization));
      case NODE ->
          throw new ProblemException(
              ErrorCode.UNAUTHORIZED, "only a node with this cluster's credentials may call this");
    };
  }

  /** A token that may have been revoked gets in, with no grant. */
  private Identity checkLastKnown(RouteTable.Match match, @Nullable String authorization) {
    Authenticator.LastKnown known = tokens.lastKnown(authorization);
    Identity identity = check(match, Role.READ, known.identity());
    return known.certain() ? identity : Identity.NOBODY;
  }

  private static Identity check(RouteTable.Match match, Role needed, Identity identity) {
    Grant grant = identity.grant();
    grant.require(needed);
    if (!inScope(grant, match)) {
      throw grant.outOfScope().exception();
    }
    return identity;
  }

  private static boolean inScope(Grant grant, RouteTable.Match match) {
    Bytes datastore = match.path().get("datastore");
    Bytes queue = match.path().get("queue");
    if (datastore == null && queue == null) {
      return grant.wholeCluster() || match.route().traits().contains(Route.Trait.FILTERED);
    }
    return (datastore == null || grant.covers(datastore.text()))
        && (queue == null || grant.coversQueue(queue.text()));
  }
}
