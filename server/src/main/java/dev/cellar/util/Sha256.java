package dev.cellar.util;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;

/** The hash for wherever a collision must be out of anyone's reach. */
public final class Sha256 {
  private Sha256() {}

  public static MessageDigest newDigest() {
    try {
      return MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("every JVM has SHA-256", e);
    }
  }
}
