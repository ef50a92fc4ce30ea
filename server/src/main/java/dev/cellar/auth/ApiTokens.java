package dev.cellar.auth;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Warning;
import dev.cellar.error.ProblemException;
import dev.cellar.rpc.WireCodec;
import dev.cellar.util.Bytes;
import dev.cellar.util.Sha256;
import dev.cellar.util.Times;
import java.security.SecureRandom;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** The cluster's API tokens in order of name, as the catalog keeps them. */
public record ApiTokens(List<Token> tokens) {
  private static final String ATTACHMENT = "api-tokens";
  private static final int MAX_TOKENS = 1000;
  private static final SecureRandom RANDOM = new SecureRandom();

  /** How long before the last admin token expires the cluster begins to warn. */
  private static final long NOTICE_MICROS = TimeUnit.DAYS.toMicros(14);

  /**
   * All that is kept of a token.
   *
   * @param rebuilds {@link Catalog#rebuilds} when it was created or last reinstated
   * @param expires the time from which it is refused, or 0 for never
   */
  public record Token(
      String name, Bytes hash, Grant grant, long created, long rebuilds, long expires) {
    public boolean expiredAt(long now) {
      return expires != 0 && now >= expires;
    }

    /** A rebuilt catalog cannot know which tokens were revoked in the history that it lost. */
    public boolean suspendedIn(Catalog catalog) {
      return rebuilds != catalog.rebuilds();
    }

    private Token validIn(Catalog catalog) {
      return new Token(name, hash, grant, created, catalog.rebuilds(), expires);
    }
  }

  public static ApiTokens of(Catalog catalog) {
    Bytes stored = catalog.attachments().get(ATTACHMENT);
    return stored == null ? new ApiTokens(List.of()) : WireCodec.decode(stored, ApiTokens.class);
  }

  /** The prefix lets people and scanners recognise a leaked token. */
  public static String newSecret() {
    byte[] random = new byte[24];
    RANDOM.nextBytes(random);
    return "cellar_" + HexFormat.of().formatHex(random);
  }

  /** A secret has 192 random bits, so it needs neither salt nor a slow hash. */
  public static Bytes hash(String secret) {
    return Bytes.wrap(Sha256.newDigest().digest(secret.getBytes(UTF_8)));
  }

  public static Catalog add(Catalog catalog, Token token) {
    List<Token> present = of(catalog).tokens;
    if (present.stream().anyMatch(other -> other.hash.equals(token.hash))) {
      return catalog;
    }
    if (present.stream().anyMatch(other -> other.name.equals(token.name))) {
      throw ProblemException.refused(
          "there is a token named '" + token.name + "'; revoke it, or choose another name");
    }
    if (present.size() >= MAX_TOKENS) {
      throw ProblemException.refused("a cluster has at most " + MAX_TOKENS + " tokens");
    }
    return store(catalog, Stream.concat(present.stream(), Stream.of(token.validIn(catalog))));
  }

  public static Catalog revoke(Catalog catalog, String name) {
    Token revoked = named(catalog, name);
    return store(catalog, of(catalog).tokens.stream().filter(token -> !token.equals(revoked)));
  }

  public static Catalog reinstate(Catalog catalog, String name) {
    Token chosen = named(catalog, name);
    return !chosen.suspendedIn(catalog)
        ? catalog
        : store(
            catalog,
            of(catalog).tokens.stream()
                .map(token -> token.equals(chosen) ? token.validIn(catalog) : token));
  }

  public static Stream<Warning> warnings(Catalog catalog, long now) {
    List<Token> tokens = of(catalog).tokens;
    return Stream.concat(
        suspension(catalog, tokens).stream(), lapse(catalog, tokens, now).stream());
  }

  /** Only an admin token for the whole cluster can make its own successor. */
  private static Optional<Warning> lapse(Catalog catalog, List<Token> tokens, long now) {
    return tokens.stream()
        .filter(it -> it.grant.equals(Grant.EVERYTHING) && !it.suspendedIn(catalog))
        .max(Comparator.comparingLong(it -> it.expires == 0 ? Long.MAX_VALUE : it.expires))
        .filter(last -> last.expiredAt(now + NOTICE_MICROS))
        .map(last ->
            new Warning(
                "admin-token-expiring",
                "the last admin token, '%s', %s at %s"
                    .formatted(
                        last.name,
                        last.expiredAt(now) ? "expired" : "expires",
                        Times.format(last.expires))));
  }

  private static Optional<Warning> suspension(Catalog catalog, List<Token> tokens) {
    long suspended = tokens.stream().filter(it -> it.suspendedIn(catalog)).count();
    String text =
        "the catalog was rebuilt, and "
            + suspended
            + " of its tokens wait to be reinstated or revoked";
    return suspended == 0 ? Optional.empty() : Optional.of(new Warning("tokens-suspended", text));
  }

  private static Token named(Catalog catalog, String name) {
    return of(catalog).tokens.stream()
        .filter(token -> token.name.equals(name))
        .findAny()
        .orElseThrow(
            () -> new ProblemException(ErrorCode.NOT_FOUND, "there is no token of that name"));
  }

  private static Catalog store(Catalog catalog, Stream<Token> tokens) {
    ApiTokens sorted = new ApiTokens(tokens.sorted(Comparator.comparing(Token::name)).toList());
    return catalog.edit().attach(ATTACHMENT, WireCodec.encode(sorted)).done();
  }
}
