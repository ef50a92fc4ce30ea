package dev.cellar.auth;

import static java.util.stream.Collectors.toMap;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.Catalog;
import dev.cellar.error.ProblemException;
import dev.cellar.util.Bytes;
import dev.cellar.util.Times;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Finds what a token grants, in this node's copy of the catalog. It never blocks. */
public final class Authenticator {
  private static final String SCHEME = "Bearer ";

  /** What a token granted when this node last knew, and whether it is sure to still. */
  public record LastKnown(Identity identity, boolean certain) {}

  private record Known(long epoch, Map<Bytes, ApiTokens.Token> byHash) {}

  private final Supplier<Catalog> catalog;
  private final BooleanSupplier recent;
  private final LongSupplier micros;
  private volatile Known known = new Known(-1, Map.of());

  /** {@code recent} says whether the catalog's leader has lately confirmed the copy. */
  public Authenticator(Supplier<Catalog> catalog, BooleanSupplier recent, LongSupplier micros) {
    this.catalog = catalog;
    this.micros = micros;
    this.recent = recent;
  }

  /** Takes the value of an Authorization header. */
  public Identity authenticate(@Nullable String header) {
    String secret = secret(header);
    return authenticate(current -> find(current, secret));
  }

  /** Takes any way to find the caller's token, and refuses a token that is out of use. */
  public Identity authenticate(Function<Catalog, ApiTokens.Token> finder) {
    if (!recent.getAsBoolean()) {
      throw ProblemException.unavailable(
          "this node has not lately heard from the catalog's leader, so it cannot tell whether a"
              + " token has been revoked");
    }
    Catalog current = catalog.get();
    ApiTokens.Token token = finder.apply(current);
    if (token.suspendedIn(current)) {
      throw new ProblemException(
          ErrorCode.UNAUTHORIZED,
          "the token is suspended since the catalog was recovered; an admin can reinstate it");
    }
    return unexpired(token);
  }

  /** The same for a token that may have been revoked without this node's knowledge. */
  public LastKnown lastKnown(@Nullable String header) {
    boolean confirmed = recent.getAsBoolean();
    Catalog current = catalog.get();
    ApiTokens.Token token = find(current, secret(header));
    return new LastKnown(unexpired(token), confirmed && !token.suspendedIn(current));
  }

  private Identity unexpired(ApiTokens.Token token) {
    if (token.expires() != 0 && token.expiredAt(micros.getAsLong())) {
      throw new ProblemException(
          ErrorCode.UNAUTHORIZED,
          "the token '%s' expired at %s; an admin can create a new one"
              .formatted(token.name(), Times.format(token.expires())));
    }
    return new Identity(token.name(), token.grant());
  }

  private static String secret(@Nullable String header) {
    if (header == null || !header.regionMatches(true, 0, SCHEME, 0, SCHEME.length())) {
      throw new ProblemException(
          ErrorCode.UNAUTHORIZED, "this cluster takes a token, sent as Authorization: Bearer");
    }
    return header.substring(SCHEME.length()).strip();
  }

  private ApiTokens.Token find(Catalog current, String secret) {
    Known cached = known;
    if (cached.epoch != current.epoch()) {
      cached =
          new Known(
              current.epoch(),
              ApiTokens.of(current).tokens().stream()
                  .collect(toMap(ApiTokens.Token::hash, token -> token)));
      known = cached;
    }
    // The look-up's timing depends on the hash alone, which tells nothing of any secret.
    ApiTokens.Token token = cached.byHash.get(ApiTokens.hash(secret));
    if (token == null) {
      throw new ProblemException(
          ErrorCode.UNAUTHORIZED, "the token is not one of this cluster's, or it was revoked");
    }
    return token;
  }
}
