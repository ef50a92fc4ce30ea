package dev.cellar.client.internal;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.KeyStoreException;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/** Whom a client believes, and whom it shows its token. */
public final class Trust {
  private static final String PRIVATE_URL =
      "https://.*|http://(localhost|127(\\.[0-9]{1,3}){3}|\\[::1])([:/].*)?";

  private Trust() {}

  public static SSLContext in(Path pemFile) {
    try (InputStream file = Files.newInputStream(pemFile)) {
      KeyStore trusted = KeyStore.getInstance("JKS");
      trusted.load(null, null);
      for (Certificate each : CertificateFactory.getInstance("X.509").generateCertificates(file)) {
        trusted.setCertificateEntry("authority" + trusted.size(), each);
      }
      if (trusted.size() == 0) {
        throw new KeyStoreException("it is empty");
      }
      TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
      trust.init(trusted);
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(null, trust.getTrustManagers(), null);
      return context;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (GeneralSecurityException e) {
      throw new IllegalArgumentException(pemFile + " is not a file of PEM certificates", e);
    }
  }

  public static void checkFitForToken(String url) {
    if (!url.matches(PRIVATE_URL)) {
      throw new IllegalArgumentException(
          "a token would cross the network unencrypted to " + url + "; use https");
    }
  }
}
