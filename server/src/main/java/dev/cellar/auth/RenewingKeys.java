package dev.cellar.auth;

import java.net.Socket;
import java.security.Principal;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.X509ExtendedKeyManager;
import org.jspecify.annotations.Nullable;

/**
 * A node's key and certificate, which it replaces at the first handshake after they have fallen
 * due. So no timer can be late, not even on a machine that was suspended for months. Open
 * connections are left alone, since TLS looks at a certificate only in the handshake.
 */
final class RenewingKeys extends X509ExtendedKeyManager {
  record Issued(PrivateKey key, X509Certificate certificate, Instant at) {
    String alias() {
      return certificate.getSerialNumber().toString();
    }
  }

  private final Function<Instant, Issued> issuer;
  private final InstantSource clock;
  private final Duration renewal;
  private Issued current;

  /** A handshake chooses an alias and then asks for its parts, and a renewal may fall between. */
  private Issued previous;

  RenewingKeys(Function<Instant, Issued> issuer, InstantSource clock, Duration renewal) {
    this.issuer = issuer;
    this.clock = clock;
    this.renewal = renewal;
    current = issuer.apply(clock.instant());
    previous = current;
  }

  @Override
  public String @Nullable [] getServerAliases(String type, Principal @Nullable [] issuers) {
    String alias = choose(issuers, type);
    return alias == null ? null : new String[] {alias};
  }

  @Override
  public String @Nullable [] getClientAliases(String type, Principal @Nullable [] issuers) {
    return getServerAliases(type, issuers);
  }

  @Override
  public @Nullable String chooseServerAlias(
      String type, Principal @Nullable [] issuers, @Nullable Socket socket) {
    return choose(issuers, type);
  }

  @Override
  public @Nullable String chooseEngineServerAlias(
      String type, Principal @Nullable [] issuers, SSLEngine engine) {
    return choose(issuers, type);
  }

  @Override
  public @Nullable String chooseClientAlias(
      String[] types, Principal @Nullable [] issuers, Socket socket) {
    return choose(issuers, types);
  }

  @Override
  public @Nullable String chooseEngineClientAlias(
      String[] types, Principal @Nullable [] issuers, SSLEngine engine) {
    return choose(issuers, types);
  }

  @Override
  public X509Certificate @Nullable [] getCertificateChain(String alias) {
    return named(alias).map(it -> new X509Certificate[] {it.certificate}).orElse(null);
  }

  @Override
  public @Nullable PrivateKey getPrivateKey(String alias) {
    return named(alias).map(Issued::key).orElse(null);
  }

  private synchronized @Nullable String choose(Principal @Nullable [] issuers, String... types) {
    Instant now = clock.instant();
    // A clock that was set back would otherwise leave a certificate from the future.
    if (Duration.between(current.at, now).abs().compareTo(renewal) >= 0) {
      previous = current;
      current = issuer.apply(now);
    }
    boolean wanted =
        issuers == null
            || issuers.length == 0
            || List.of(issuers).contains(current.certificate.getIssuerX500Principal());
    return wanted && List.of(types).contains(current.key.getAlgorithm()) ? current.alias() : null;
  }

  private synchronized Optional<Issued> named(String alias) {
    return Stream.of(current, previous).filter(it -> it.alias().equals(alias)).findFirst();
  }
}
