package dev.cellar.security;

import static java.util.stream.Collectors.toMap;

import dev.cellar.catalog.Catalog;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.ErrorCode;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Finds what a token grants, in this node's copy of the catalog. It never blocks. */
public final class Authenticator {
  private static final String SCHEME = "Bearer ";

  private record Known(long epoch, Map<Bytes, Grant> byHash) {}

  private final Supplier<Catalog> catalog;
  private final BooleanSupplier recent;
  private volatile Known known = new Known(-1, Map.of());

  /** {@code recent} says whether the catalog's leader has lately confirmed the copy. */
  public Authenticator(Supplier<Catalog> catalog, BooleanSupplier recent) {
    this.catalog = catalog;
    this.recent = recent;
  }

  /** Takes the value of an Authorization header. */
  public Grant authenticate(@Nullable String header) {
    if (header == null || !header.regionMatches(true, 0, SCHEME, 0, SCHEME.length())) {
      throw new CellarException(
          ErrorCode.UNAUTHORIZED, "this cluster takes a token, sent as Authorization: Bearer");
    }
    if (!recent.getAsBoolean()) {
      throw CellarException.unavailable(
          "this node has not lately heard from the catalog's leader, so it cannot tell whether a"
              + " token has been revoked");
    }
    // The look-up's timing depends on the hash alone, which tells nothing of any secret.
    Grant grant = grants().get(ApiTokens.hash(header.substring(SCHEME.length()).strip()));
    if (grant == null) {
      throw new CellarException(
          ErrorCode.UNAUTHORIZED, "the token is not one of this cluster's, or it was revoked");
    }
    return grant;
  }

  private Map<Bytes, Grant> grants() {
    Catalog current = catalog.get();
    Known cached = known;
    if (cached.epoch != current.epoch()) {
      cached =
          new Known(
              current.epoch(),
              ApiTokens.of(current).tokens().stream()
                  .collect(toMap(ApiTokens.Token::hash, ApiTokens.Token::grant)));
      known = cached;
    }
    return cached.byHash;
  }
}
