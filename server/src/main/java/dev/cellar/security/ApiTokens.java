package dev.cellar.security;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cellar.catalog.Catalog;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.ErrorCode;
import dev.cellar.cell.Sha256;
import dev.cellar.cell.Wire;
import java.security.SecureRandom;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;

/** The cluster's API tokens in order of name, as the catalog keeps them. */
public record ApiTokens(List<Token> tokens) {
  private static final String ATTACHMENT = "api-tokens";
  private static final int MAX_TOKENS = 1000;
  private static final SecureRandom RANDOM = new SecureRandom();

  /** All that is kept of a token. */
  public record Token(String name, Bytes hash, Grant grant, long created) {}

  public static ApiTokens of(Catalog catalog) {
    Bytes stored = catalog.attachments().get(ATTACHMENT);
    return stored == null ? new ApiTokens(List.of()) : Wire.decode(stored, ApiTokens.class);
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

  static Catalog add(Catalog catalog, Token token) {
    List<Token> present = of(catalog).tokens;
    if (present.contains(token)) {
      return catalog;
    }
    if (present.stream().anyMatch(other -> other.name.equals(token.name))) {
      throw CellarException.refused(
          "there is a token named '" + token.name + "'; revoke it, or choose another name");
    }
    if (present.size() >= MAX_TOKENS) {
      throw CellarException.refused("a cluster has at most " + MAX_TOKENS + " tokens");
    }
    return store(
        catalog,
        Stream.concat(present.stream(), Stream.of(token)),
        token.created,
        "the %s token '%s' was created".formatted(token.grant.role().word(), token.name));
  }

  static Catalog revoke(Catalog catalog, String name, long now) {
    List<Token> present = of(catalog).tokens;
    if (present.stream().noneMatch(token -> token.name.equals(name))) {
      throw new CellarException(ErrorCode.NOT_FOUND, "there is no token of that name");
    }
    return store(
        catalog,
        present.stream().filter(token -> !token.name.equals(name)),
        now,
        "the token '" + name + "' was revoked");
  }

  private static Catalog store(Catalog catalog, Stream<Token> tokens, long now, String event) {
    ApiTokens sorted = new ApiTokens(tokens.sorted(Comparator.comparing(Token::name)).toList());
    return catalog.edit().attach(ATTACHMENT, Wire.encode(sorted)).log(now, "token", event).done();
  }
}
