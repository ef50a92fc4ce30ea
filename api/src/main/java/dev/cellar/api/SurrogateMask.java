package dev.cellar.api;

/**
 * JSON allows half a surrogate pair in a member's name, and nodes store one, but Jackson takes it
 * only in a value. Code that cuts bodies out by their offsets parses a masked copy instead.
 */
public final class SurrogateMask {
  private static final int ESCAPE_BYTES = 6;

  /** An escaped surrogate has a d here, and becomes an ordinary character with a c. */
  private static final int FIRST_DIGIT = 2;

  private SurrogateMask() {}

  /** The same array, or a copy in which each such half is another character of the same length. */
  public static byte[] apply(byte[] text) {
    if (!mayHoldSurrogate(text)) {
      return text;
    }
    byte[] masked = null;
    for (int at = 0; at < text.length; at++) {
      if (text[at] != '"') {
        continue;
      }
      int start = ++at;
      boolean halves = false;
      for (; at < text.length && text[at] != '"'; at += width(text, at)) {
        halves |= isHalf(text, at);
      }
      if (halves && precedesColon(text, at)) {
        masked = masked == null ? text.clone() : masked;
        for (int i = start; i < at; i += width(text, i)) {
          if (isHalf(text, i)) {
            masked[i + FIRST_DIGIT] = 'c';
          }
        }
      }
    }
    return masked == null ? text : masked;
  }

  /** A quick look that clears nearly every text. */
  private static boolean mayHoldSurrogate(byte[] text) {
    for (int at = 0; at < text.length; at++) {
      if (text[at] == '\\' && Character.isSurrogate(escaped(text, at))) {
        return true;
      }
    }
    return false;
  }

  /** Steps over a whole pair at once, and over the character that a backslash escapes. */
  private static int width(byte[] text, int at) {
    return text[at] != '\\' ? 1 : isPair(text, at) ? 2 * ESCAPE_BYTES : 2;
  }

  private static boolean isHalf(byte[] text, int at) {
    return text[at] == '\\' && Character.isSurrogate(escaped(text, at)) && !isPair(text, at);
  }

  private static boolean isPair(byte[] text, int at) {
    return Character.isSurrogatePair(escaped(text, at), escaped(text, at + ESCAPE_BYTES));
  }

  /** The character that four hex digits escape here, or 0. */
  private static char escaped(byte[] text, int at) {
    if (at + ESCAPE_BYTES > text.length || text[at] != '\\' || text[at + 1] != 'u') {
      return 0;
    }
    int value = 0;
    for (int i = at + FIRST_DIGIT; i < at + ESCAPE_BYTES; i++) {
      value = value << 4 | Character.digit(text[i], 16);
    }
    return (char) Math.max(0, value);
  }

  private static boolean precedesColon(byte[] text, int quote) {
    int next = quote + 1;
    while (next < text.length && JsonSyntax.isSpace(text[next])) {
      next++;
    }
    return next < text.length && text[next] == ':';
  }
}
