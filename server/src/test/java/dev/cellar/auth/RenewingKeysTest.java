package dev.cellar.auth;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.rpc.Tls;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.Date;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RenewingKeysTest {
  private Instant now = Instant.now();

  @Test
  void theCertificateIsShortLivedAndValidWhereverTheClockGoes(@TempDir Path folder)
      throws Exception {
    Tls tls =
        ClusterCredentials.create(folder)
            .issue(List.of("db1.example"), () -> now, ClusterCredentials.RENEWAL);
    String first = alias(tls);
    now = now.plus(Duration.ofHours(23));
    assertThat(alias(tls)).isEqualTo(first);

    for (int days : new int[] {1, 300, -200}) {
      String before = alias(tls);
      now = now.plus(Duration.ofDays(days));
      assertThat(alias(tls)).isNotEqualTo(before);
      assertThat(tls.keys().getPrivateKey(before)).as("for a handshake under way").isNotNull();
      X509Certificate certificate = tls.keys().getCertificateChain(alias(tls))[0];
      certificate.checkValidity(Date.from(now.minus(Duration.ofDays(44))));
      certificate.checkValidity(Date.from(now.plus(Duration.ofDays(44))));
      // Apple's rules for TLS servers.
      assertThat(
              Duration.between(
                  certificate.getNotBefore().toInstant(), certificate.getNotAfter().toInstant()))
          .isEqualTo(Duration.ofDays(90));
      assertThat(certificate.getSigAlgName()).isEqualTo("SHA256withECDSA");
      assertThat(certificate.getExtendedKeyUsage()).contains("1.3.6.1.5.5.7.3.1");
      assertThat(certificate.getSubjectAlternativeNames()).contains(List.of(2, "db1.example"));
    }
  }

  private static String alias(Tls tls) {
    return tls.keys().chooseServerAlias("EC", null, null);
  }
}
