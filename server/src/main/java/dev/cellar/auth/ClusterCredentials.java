package dev.cellar.auth;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.cellar.error.ProblemException;
import dev.cellar.rpc.Tls;
import dev.cellar.util.Bytes;
import dev.cellar.util.DurableFile;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringReader;
import java.io.StringWriter;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.SecureRandom;
import java.security.Signature;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.ECGenParameterSpec;
import java.security.spec.PKCS8EncodedKeySpec;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Date;
import java.util.List;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import javax.security.auth.x500.X500Principal;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.ExtendedKeyUsage;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.asn1.x509.KeyPurposeId;
import org.bouncycastle.asn1.x509.KeyUsage;
import org.bouncycastle.cert.X509v3CertificateBuilder;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.cert.jcajce.JcaX509ExtensionUtils;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;
import org.bouncycastle.util.IPAddress;
import org.bouncycastle.util.encoders.DecoderException;
import org.bouncycastle.util.io.pem.PemObject;
import org.bouncycastle.util.io.pem.PemReader;
import org.bouncycastle.util.io.pem.PemWriter;

/**
 * A folder with a cluster's certificate authority. Whoever has it is a member: each node signs a
 * certificate for its own names, renews it by itself, and keeps that certificate's key in memory
 * only.
 */
public record ClusterCredentials(Path folder) {
  private static final List<String> LOOPBACK = List.of("localhost", "127.0.0.1", "::1");

  private static final String SIGNATURE = "SHA256withECDSA";
  private static final Duration VALIDITY = Duration.ofDays(30 * 365);

  /** A machine whose clock is behind must not find a new certificate to be from the future. */
  private static final Duration BACKDATING = Duration.ofDays(1);

  /**
   * A node's certificate is valid for so long before and after its signing. That leaves room for
   * peers with wrong clocks, and is far within the 825 days that Apple's systems allow.
   */
  private static final Duration NODE_MARGIN = Duration.ofDays(45);

  /** The age at which a node's certificate is replaced. */
  public static final Duration RENEWAL = Duration.ofDays(1);

  private static final SecureRandom RANDOM = new SecureRandom();

  /** Creates new credentials. It never replaces any. */
  public static ClusterCredentials create(Path folder) {
    ClusterCredentials created = new ClusterCredentials(folder);
    if (Files.exists(created.keyFile()) || Files.exists(created.certificateFile())) {
      throw ProblemException.refused(
          folder + " already holds credentials, and a cluster may depend on them");
    }
    try {
      KeyPair keys = newKeys();
      Certificate authority = authorityCertificate(keys);
      DurableFile.createFolder(folder);
      write(created.keyFile(), "PRIVATE KEY", keys.getPrivate().getEncoded());
      SigningKey.create(folder);
      write(created.certificateFile(), "CERTIFICATE", authority.getEncoded());
      Files.setPosixFilePermissions(
          created.certificateFile(), PosixFilePermissions.fromString("rw-r--r--"));
      return created;
    } catch (IOException | GeneralSecurityException e) {
      throw failed("create", folder, e);
    }
  }

  /** What clients trust. It holds several authorities while one takes over from another. */
  public Path certificateFile() {
    return folder.resolve("ca.pem");
  }

  public Path keyFile() {
    return folder.resolve("ca.key");
  }

  /** Signs certificates for loopback and these hosts. */
  public Tls issue(List<String> hosts) {
    return issue(hosts, InstantSource.system(), RENEWAL);
  }

  /** The folder is read only now, so replacing its files disturbs no running node. */
  public Tls issue(List<String> hosts, InstantSource clock, Duration renewal) {
    try {
      List<X509Certificate> authorities = authorities();
      PrivateKey key = authorityKey();
      X509Certificate signer = ownerOf(key, authorities);
      List<String> names = Stream.concat(hosts.stream(), LOOPBACK.stream()).toList();
      KeyStore trusted = emptyStore();
      for (X509Certificate authority : authorities) {
        trusted.setCertificateEntry(authority.getSerialNumber().toString(), authority);
      }
      TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
      trust.init(trusted);
      return new Tls(
          new RenewingKeys(now -> certify(signer, key, names, now), clock, renewal), trust);
    } catch (IOException | GeneralSecurityException e) {
      throw failed("use", folder, e);
    }
  }

  /** For a client that acts as a member, and so needs no token. */
  public SSLContext memberContext() {
    return issue(List.of()).context();
  }

  private RenewingKeys.Issued certify(
      X509Certificate authority, PrivateKey authorityKey, List<String> hosts, Instant now) {
    try {
      KeyPair keys = newKeys();
      return new RenewingKeys.Issued(
          keys.getPrivate(),
          nodeCertificate(authority, authorityKey, keys.getPublic(), hosts, now),
          now);
    } catch (IOException | GeneralSecurityException e) {
      throw failed("use", folder, e);
    }
  }

  private X509Certificate ownerOf(PrivateKey key, List<X509Certificate> authorities)
      throws GeneralSecurityException {
    Signature signature = Signature.getInstance(SIGNATURE);
    signature.initSign(key);
    byte[] proof = signature.sign();
    for (X509Certificate authority : authorities) {
      if (authority.getPublicKey().getAlgorithm().equals(key.getAlgorithm())) {
        signature.initVerify(authority.getPublicKey());
        if (signature.verify(proof)) {
          authority.checkValidity();
          return authority;
        }
      }
    }
    throw ProblemException.refused(
        keyFile() + " does not belong to " + certificateFile() + "; copy both from one place");
  }

  private List<X509Certificate> authorities() throws IOException {
    try (InputStream file = Files.newInputStream(certificateFile())) {
      return CertificateFactory.getInstance("X.509").generateCertificates(file).stream()
          .map(X509Certificate.class::cast)
          .toList();
    } catch (CertificateException e) {
      throw ProblemException.refused(certificateFile() + " is not a file of PEM certificates");
    }
  }

  private PrivateKey authorityKey() throws IOException {
    if (Files.getPosixFilePermissions(keyFile()).contains(PosixFilePermission.OTHERS_READ)) {
      throw ProblemException.refused(
          "every user of this machine can read %s; run chmod 600 on it".formatted(keyFile()));
    }
    String text = Files.readString(keyFile(), ISO_8859_1);
    try (PemReader reader = new PemReader(new StringReader(text))) {
      PemObject pem = reader.readPemObject();
      return KeyFactory.getInstance("EC")
          .generatePrivate(new PKCS8EncodedKeySpec(pem == null ? new byte[0] : pem.getContent()));
    } catch (IOException | GeneralSecurityException | DecoderException e) {
      throw ProblemException.refused(keyFile() + " is not a key that 'cellar credentials' made");
    }
  }

  private static void write(Path file, String type, byte[] content) throws IOException {
    StringWriter text = new StringWriter();
    try (PemWriter pem = new PemWriter(text)) {
      pem.writeObject(new PemObject(type, content));
    }
    DurableFile.write(file, Bytes.utf8(text.toString()));
  }

  /** The store never leaves memory. PKCS12 would spend a good part of a start on encrypting it. */
  private static KeyStore emptyStore() throws GeneralSecurityException, IOException {
    KeyStore store = KeyStore.getInstance("JKS");
    store.load(null, null);
    return store;
  }

  private static ProblemException failed(String verb, Path folder, Exception cause) {
    return ProblemException.refused(
        "cannot %s the credentials in %s: %s"
            .formatted(
                verb,
                folder,
                cause instanceof IOException io ? DurableFile.reason(io) : cause.getMessage()));
  }

  private static KeyPair newKeys() throws GeneralSecurityException {
    KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
    generator.initialize(new ECGenParameterSpec("secp256r1"));
    return generator.generateKeyPair();
  }

  private static X509Certificate authorityCertificate(KeyPair keys)
      throws GeneralSecurityException, IOException {
    Instant now = Instant.now();
    X500Principal name = new X500Principal("CN=Cellar authority %08x".formatted(RANDOM.nextInt()));
    return sign(
        new JcaX509v3CertificateBuilder(
                name,
                serial(),
                Date.from(now.minus(BACKDATING)),
                Date.from(now.plus(VALIDITY)),
                name,
                keys.getPublic())
            .addExtension(Extension.basicConstraints, true, new BasicConstraints(0))
            .addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.keyCertSign))
            .addExtension(
                Extension.subjectKeyIdentifier,
                false,
                new JcaX509ExtensionUtils().createSubjectKeyIdentifier(keys.getPublic())),
        keys.getPrivate());
  }

  private static X509Certificate nodeCertificate(
      X509Certificate authority,
      PrivateKey authorityKey,
      PublicKey key,
      List<String> hosts,
      Instant now)
      throws GeneralSecurityException, IOException {
    GeneralName[] names =
        hosts.stream()
            .distinct()
            .map(host ->
                new GeneralName(
                    IPAddress.isValid(host) ? GeneralName.iPAddress : GeneralName.dNSName, host))
            .toArray(GeneralName[]::new);
    KeyPurposeId[] uses = {KeyPurposeId.id_kp_serverAuth, KeyPurposeId.id_kp_clientAuth};
    return sign(
        new JcaX509v3CertificateBuilder(
                authority,
                serial(),
                Date.from(now.minus(NODE_MARGIN)),
                Date.from(now.plus(NODE_MARGIN)),
                new X500Principal("CN=Cellar node"),
                key)
            .addExtension(Extension.basicConstraints, true, new BasicConstraints(false))
            .addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.digitalSignature))
            .addExtension(Extension.extendedKeyUsage, false, new ExtendedKeyUsage(uses))
            .addExtension(Extension.subjectAlternativeName, false, new GeneralNames(names))
            .addExtension(
                Extension.authorityKeyIdentifier,
                false,
                new JcaX509ExtensionUtils().createAuthorityKeyIdentifier(authority.getPublicKey())),
        authorityKey);
  }

  private static X509Certificate sign(X509v3CertificateBuilder certificate, PrivateKey key)
      throws GeneralSecurityException {
    try {
      return new JcaX509CertificateConverter()
          .getCertificate(certificate.build(new JcaContentSignerBuilder(SIGNATURE).build(key)));
    } catch (OperatorCreationException e) {
      throw new GeneralSecurityException(e);
    }
  }

  private static BigInteger serial() {
    return new BigInteger(127, RANDOM).setBit(126);
  }
}
