package dev.cellar.node;

import dev.cellar.auth.ClusterCredentials;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.Principal;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.util.List;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.X509ExtendedKeyManager;
import javax.net.ssl.X509KeyManager;

/** Callers that trust a cluster, as anyone with its public ca.pem can, and are not its members. */
final class Strangers {
  private Strangers() {}

  static SSLContext withNoCertificate(ClusterCredentials cluster) throws GeneralSecurityException {
    return context(cluster, null);
  }

  static SSLContext withCertificateOf(ClusterCredentials other, ClusterCredentials cluster)
      throws GeneralSecurityException {
    X509KeyManager keys = other.issue(List.of()).keys();
    return context(cluster, new KeyManager[] {new Insistent(keys)});
  }

  private static SSLContext context(ClusterCredentials cluster, KeyManager[] keys)
      throws GeneralSecurityException {
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(keys, cluster.issue(List.of()).trust().getTrustManagers(), null);
    return context;
  }

  /** Shows its certificate even when the server asks for another authority's. */
  private static final class Insistent extends X509ExtendedKeyManager {
    private final X509KeyManager keys;

    Insistent(X509KeyManager keys) {
      this.keys = keys;
    }

    @Override
    public String chooseEngineClientAlias(String[] types, Principal[] issuers, SSLEngine engine) {
      return keys.chooseClientAlias(types, null, null);
    }

    @Override
    public String chooseClientAlias(String[] types, Principal[] issuers, Socket socket) {
      return keys.chooseClientAlias(types, null, null);
    }

    @Override
    public String[] getClientAliases(String type, Principal[] issuers) {
      return keys.getClientAliases(type, null);
    }

    @Override
    public String chooseServerAlias(String type, Principal[] issuers, Socket socket) {
      return null;
    }

    @Override
    public String[] getServerAliases(String type, Principal[] issuers) {
      return null;
    }

    @Override
    public X509Certificate[] getCertificateChain(String alias) {
      return keys.getCertificateChain(alias);
    }

    @Override
    public PrivateKey getPrivateKey(String alias) {
      return keys.getPrivateKey(alias);
    }
  }
}
