package dev.cellar.dynamo;

import static java.util.stream.Collectors.toMap;

import dev.cellar.api.ErrorCode;
import dev.cellar.auth.ApiTokens;
import dev.cellar.auth.Authenticator;
import dev.cellar.auth.Identity;
import dev.cellar.auth.SigningKey;
import dev.cellar.catalog.Catalog;
import dev.cellar.dynamo.SignatureV4.ScopedKey;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.util.Bytes;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Finds the token behind a signed request. A refusal's hint is the type of DynamoDB's error. It
 * never blocks.
 */
public final class SignedCallers {
  static final String INVALID = "InvalidSignatureException";

  private static final String INCOMPLETE = "IncompleteSignatureException";
  private static final String DATE = "x-amz-date";
  private static final Duration MAX_SKEW = Duration.ofMinutes(15);
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("uuuuMMdd'T'HHmmss'Z'").withZone(ZoneOffset.UTC);

  /** Without the target, a signed read could be sent again as a delete. */
  private static final List<String> REQUIRED = List.of("host", DATE, "x-amz-target");

  /** {@code lastKeys} has at most one for each token, since deriving it takes six HMACs. */
  private record Known(
      long epoch, Map<String, ApiTokens.Token> byKeyId, Map<ApiTokens.Token, ScopedKey> lastKeys) {}

  private final Authenticator tokens;
  private final @Nullable SigningKey key;
  private final LongSupplier micros;
  private volatile Known known = new Known(-1, Map.of(), new ConcurrentHashMap<>());

  public SignedCallers(Authenticator tokens, @Nullable SigningKey key, LongSupplier micros) {
    this.tokens = tokens;
    this.key = key;
    this.micros = micros;
  }

  /** Refuses a header that does not name the access key of a token that is in use. */
  void screen(@Nullable String authorization) {
    SignatureV4 signature = parse(authorization);
    var _ = tokens.authenticate(catalog -> find(catalog, signature.keyId()));
  }

  /** {@code headers} gives the lines of a header by its name. */
  Identity verify(Function<String, List<String>> headers, Bytes body) {
    SignatureV4 signature = parse(String.join(",", headers.apply("authorization")));
    if (!signature.headers().containsAll(REQUIRED)) {
      throw refusal(INCOMPLETE, "The signature must cover the headers " + REQUIRED);
    }
    String time = String.join(",", headers.apply(DATE));
    checkTime(time, signature.day());
    return tokens.authenticate(catalog -> {
      ApiTokens.Token token = find(catalog, signature.keyId());
      Map<ApiTokens.Token, ScopedKey> lastKeys = known.lastKeys;
      ScopedKey scoped = lastKeys.get(token);
      if (scoped == null || !scoped.fits(signature)) {
        scoped = new ScopedKey(key().accessKeyOf(token).secret(), signature.scope());
        lastKeys.put(token, scoped);
      }
      if (!signature.signs(scoped, time, headers, body)) {
        throw refusal(
            INVALID,
            "The request signature we calculated does not match the signature you provided. Check your AWS Secret Access Key and signing method.");
      }
      return token;
    });
  }

  private static SignatureV4 parse(@Nullable String authorization) {
    if (authorization == null || authorization.isEmpty()) {
      throw refusal(
          "MissingAuthenticationTokenException", "Request is missing Authentication Token");
    }
    SignatureV4 signature = SignatureV4.parse(authorization);
    if (signature == null) {
      throw refusal(
          INCOMPLETE,
          "The Authorization header must be an AWS4-HMAC-SHA256 signature for dynamodb");
    }
    return signature;
  }

  /** SDKs know these words, and then correct their clocks by the answer's date. */
  private void checkTime(String text, String day) {
    Instant time;
    try {
      time = TIME.parse(text, Instant::from);
    } catch (DateTimeParseException _) {
      throw refusal(INCOMPLETE, "X-Amz-Date must be in the ISO-8601 basic format");
    }
    Instant now = now();
    if (Duration.between(time, now).abs().compareTo(MAX_SKEW) > 0) {
      throw refusal(
          INVALID,
          "Signature %s: %s is more than 15 min. from %s"
              .formatted(
                  time.isBefore(now) ? "expired" : "not yet current", text, TIME.format(now)));
    }
    if (!text.startsWith(day)) {
      throw refusal(INVALID, "Date in Credential scope does not match X-Amz-Date");
    }
  }

  Instant now() {
    return Instant.ofEpochMilli(micros.getAsLong() / 1000);
  }

  private ApiTokens.Token find(Catalog catalog, String keyId) {
    Known cached = known;
    if (cached.epoch != catalog.epoch()) {
      cached =
          new Known(
              catalog.epoch(),
              ApiTokens.of(catalog).tokens().stream()
                  .collect(toMap(it -> key().accessKeyOf(it).id(), it -> it)),
              new ConcurrentHashMap<>());
      known = cached;
    }
    ApiTokens.Token token = cached.byKeyId.get(keyId);
    if (token == null) {
      var _ = key();
      throw new ProblemException(
          ErrorCode.UNAUTHORIZED, "The security token included in the request is invalid.");
    }
    return token;
  }

  private SigningKey key() {
    if (key == null) {
      throw new ProblemException(
          ErrorCode.UNAUTHORIZED,
          "this node's credentials have no signing.key; 'cellar credentials DIR' adds it to one"
              + " folder, from which every node needs a copy");
    }
    return key;
  }

  private static ProblemException refusal(String type, String message) {
    return new Problem(ErrorCode.UNAUTHORIZED, message, type).exception();
  }
}
