package dev.cellar.http;

import dev.cellar.api.ErrorCode;
import dev.cellar.auth.Authenticator;
import dev.cellar.auth.Grant;
import dev.cellar.auth.Grant.Role;
import dev.cellar.error.ProblemException;
import dev.cellar.http.meters.Meters;
import dev.cellar.util.Bytes;
import org.jspecify.annotations.Nullable;

/** On a node with credentials: decides whether a caller may use a route. */
record AccessCheck(Authenticator tokens) {
  /** {@code member} says that the connection showed a certificate of this cluster's. */
  Grant admit(RouteTable.Match match, boolean member, @Nullable String authorization) {
    if (member) {
      return Grant.EVERYTHING;
    }
    return switch (match.route().access()) {
      case OPEN -> Grant.NOTHING;
      case READ ->
          match.route().template().equals(Meters.PATH)
              ? checkScraper(match, authorization)
              : check(match, Role.READ, tokens.authenticate(authorization));
      case WRITE -> check(match, Role.WRITE, tokens.authenticate(authorization));
      case ADMIN -> check(match, Role.ADMIN, tokens.authenticate(authorization));
      case NODE ->
          throw new ProblemException(
              ErrorCode.UNAUTHORIZED, "only a node with this cluster's credentials may call this");
    };
  }

  /** Metrics must outlast the outage that they report. A token in doubt gets in, with no grant. */
  private Grant checkScraper(RouteTable.Match match, @Nullable String authorization) {
    Authenticator.LastKnown known = tokens.lastKnown(authorization);
    Grant grant = check(match, Role.READ, known.grant());
    return known.certain() ? grant : Grant.NOTHING;
  }

  private static Grant check(RouteTable.Match match, Role needed, Grant grant) {
    grant.require(needed);
    if (!inScope(grant, match)) {
      // The same words whether or not the thing exists.
      throw new ProblemException(
          ErrorCode.FORBIDDEN,
          "your token is limited to the datastores %s and the queues %s"
              .formatted(grant.datastores(), grant.queues()));
    }
    return grant;
  }

  private static boolean inScope(Grant grant, RouteTable.Match match) {
    Bytes datastore = match.path().get("datastore");
    Bytes queue = match.path().get("queue");
    if (datastore == null && queue == null) {
      return grant.wholeCluster() || match.route().filters();
    }
    return (datastore == null || grant.covers(datastore.text()))
        && (queue == null || grant.coversQueue(queue.text()));
  }
}
