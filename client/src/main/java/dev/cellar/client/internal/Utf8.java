package dev.cellar.client.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Locale;

/** Text on its way to the parser, where nothing may be replaced silently. */
public final class Utf8 {

  private Utf8() {}

  /** {@link String#getBytes} alone would turn half a surrogate pair into a question mark. */
  public static byte[] encode(String what, String text) {
    for (int i = 0; i < text.length(); i++) {
      if (Character.isSurrogate(text.charAt(i))) {
        if (!Character.isSupplementaryCodePoint(text.codePointAt(i))) {
          throw AttemptFailure.invalid(
              what + " holds half a surrogate pair, which UTF-8 cannot carry");
        }
        i++;
      }
    }
    return text.getBytes(UTF_8);
  }

  public static String requireKey(String what, String key, int maxBytes) {
    int length = encode(what, key).length;
    if (length == 0 || length > maxBytes) {
      throw AttemptFailure.invalid(
          String.format(
              Locale.ROOT, "%s must be 1 to %,d bytes of UTF-8, not %d", what, maxBytes, length));
    }
    return key;
  }
}
