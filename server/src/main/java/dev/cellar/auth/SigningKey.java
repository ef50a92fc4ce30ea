package dev.cellar.auth;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cellar.error.ProblemException;
import dev.cellar.util.Bytes;
import dev.cellar.util.DurableFile;
import dev.cellar.util.Sha256;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.security.SecureRandom;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/**
 * The key from which nodes derive each token's AWS access key. A signature can be checked only with
 * its secret, and this way neither the catalog nor a backup holds one. It is apart from the
 * authority's key, so that replacing that changes no access key.
 */
public final class SigningKey {
  private static final int BYTES = 32;
  private static final SecureRandom RANDOM = new SecureRandom();

  private final byte[] key;

  /** What an AWS SDK signs with. */
  public record AccessKey(String id, String secret) {
    @Override
    public String toString() {
      return id;
    }
  }

  private SigningKey(byte[] key) {
    this.key = key;
  }

  public static Path file(Path credentials) {
    return credentials.resolve("signing.key");
  }

  /** Adds a new one to a folder of credentials, unless that has one. */
  public static void create(Path credentials) {
    byte[] key = new byte[BYTES];
    RANDOM.nextBytes(key);
    if (!Files.exists(file(credentials))) {
      DurableFile.write(file(credentials), Bytes.utf8(HexFormat.of().formatHex(key) + "\n"));
    }
  }

  /** Null if the folder has none, as those of release 0.1.0 do not. */
  public static @Nullable SigningKey read(Path credentials) {
    Path file = file(credentials);
    if (!Files.exists(file)) {
      return null;
    }
    try {
      if (Files.getPosixFilePermissions(file).contains(PosixFilePermission.OTHERS_READ)) {
        throw ProblemException.refused(
            "every user of this machine can read %s; run chmod 600 on it".formatted(file));
      }
      String text = Files.readString(file, ISO_8859_1).strip();
      if (!text.matches("[0-9a-f]{" + 2 * BYTES + "}")) {
        throw ProblemException.refused(file + " is not a key that 'cellar credentials' made");
      }
      return new SigningKey(HexFormat.of().parseHex(text));
    } catch (IOException e) {
      throw ProblemException.refused("cannot read " + file + ": " + DurableFile.reason(e));
    }
  }

  /** Users hold on to what it gives, so it must never change. */
  public AccessKey accessKeyOf(ApiTokens.Token token) {
    return new AccessKey(
        "CELLAR" + HexFormat.of().withUpperCase().formatHex(derive("id", token), 0, 13),
        HexFormat.of().formatHex(derive("secret", token), 0, 20));
  }

  private byte[] derive(String purpose, ApiTokens.Token token) {
    return Sha256.hmac(key, (purpose + ":" + token.hash().hex()).getBytes(UTF_8));
  }
}
