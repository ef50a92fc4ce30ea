package dev.cellar.api;

/**
 * Finds where a JSON value ends, and checks its syntax, its UTF-8 and its depth on the way. It
 * makes no tokens, so it is several times as fast as a parser. It cannot say what is wrong with a
 * text; {@link JsonSyntax} can.
 */
public final class JsonScanner {
  /** What the methods give in place of an index, for a text that is not valid. */
  public static final int INVALID = -1;

  /** The bytes that stand for themselves in a string. */
  private static final boolean[] PLAIN = new boolean[256];

  static {
    for (int b = ' '; b < 0x80; b++) {
      PLAIN[b] = b != '"' && b != '\\';
    }
  }

  private JsonScanner() {}

  /** The index just past the body that starts at {@code from}, after any white space. */
  public static int valueEnd(byte[] text, int from) {
    return valueEnd(text, from, Limits.MAX_DEPTH);
  }

  /** The same for a value with up to {@code depth} levels. What follows it is not looked at. */
  public static int valueEnd(byte[] text, int from, int depth) {
    int at = skipSpace(text, from);
    int first = peek(text, at);
    if (first != '{' && first != '[') {
      return scalarEnd(text, at);
    }
    if (depth == 0) {
      return INVALID;
    }
    int closer = first == '{' ? '}' : ']';
    at = skipSpace(text, at + 1);
    if (peek(text, at) == closer) {
      return at + 1;
    }
    while (true) {
      if (first == '{' && (at = nameEnd(text, at)) == INVALID) {
        return INVALID;
      }
      int next = peek(text, at);
      at = next == '{' || next == '[' ? valueEnd(text, at, depth - 1) : scalarEnd(text, at);
      if (at == INVALID) {
        return INVALID;
      }
      at = skipSpace(text, at);
      if (peek(text, at) != ',') {
        return peek(text, at) == closer ? at + 1 : INVALID;
      }
      at = skipSpace(text, at + 1);
    }
  }

  /** The first index from {@code at} on that is not white space, or the text's length. */
  public static int skipSpace(byte[] text, int at) {
    while (at < text.length && text[at] <= ' ' && JsonSyntax.isSpace(text[at])) {
      at++;
    }
    return at;
  }

  /** The index just past the string whose opening quote is at {@code quote}. */
  public static int stringEnd(byte[] text, int quote) {
    int at = quote + 1;
    while (at != INVALID) {
      while (at < text.length && PLAIN[text[at] & 0xFF]) {
        at++;
      }
      int stop = peek(text, at);
      if (stop == '"') {
        return at + 1;
      }
      at = stop == '\\' ? escapeEnd(text, at) : sequenceEnd(text, at);
    }
    return INVALID;
  }

  static boolean isUtf8(byte[] text) {
    for (int at = 0; at != INVALID; at = sequenceEnd(text, at)) {
      while (at < text.length && text[at] >= 0) {
        at++;
      }
      if (at == text.length) {
        return true;
      }
    }
    return false;
  }

  /** Passes a member's name and its colon, and gives the start of its value. */
  private static int nameEnd(byte[] text, int from) {
    int at = peek(text, from) == '"' ? stringEnd(text, from) : INVALID;
    if (at == INVALID) {
      return INVALID;
    }
    at = skipSpace(text, at);
    return peek(text, at) == ':' ? skipSpace(text, at + 1) : INVALID;
  }

  private static int scalarEnd(byte[] text, int at) {
    return switch (peek(text, at)) {
      case '"' -> stringEnd(text, at);
      case 't' -> wordEnd(text, at, "true");
      case 'f' -> wordEnd(text, at, "false");
      case 'n' -> wordEnd(text, at, "null");
      default -> numberEnd(text, at);
    };
  }

  private static int wordEnd(byte[] text, int at, String word) {
    for (int i = 1; i < word.length(); i++) {
      if (peek(text, at + i) != word.charAt(i)) {
        return INVALID;
      }
    }
    return at + word.length();
  }

  private static int numberEnd(byte[] text, int from) {
    int at = peek(text, from) == '-' ? from + 1 : from;
    at = peek(text, at) == '0' ? at + 1 : digitsEnd(text, at);
    if (at != INVALID && peek(text, at) == '.') {
      at = digitsEnd(text, at + 1);
    }
    if (at != INVALID && (peek(text, at) | 0x20) == 'e') {
      int sign = peek(text, at + 1);
      at = digitsEnd(text, sign == '+' || sign == '-' ? at + 2 : at + 1);
    }
    return at;
  }

  private static int digitsEnd(byte[] text, int from) {
    int at = from;
    while (at < text.length && text[at] >= '0' && text[at] <= '9') {
      at++;
    }
    return at == from ? INVALID : at;
  }

  private static int escapeEnd(byte[] text, int backslash) {
    int letter = peek(text, backslash + 1);
    if (letter != 'u') {
      return "\"\\/bfnrt".indexOf(letter) < 0 ? INVALID : backslash + 2;
    }
    for (int at = backslash + 2; at < backslash + 6; at++) {
      if (Character.digit(peek(text, at), 16) < 0) {
        return INVALID;
      }
    }
    return backslash + 6;
  }

  /** Passes one character of two to four bytes, by the table in RFC 3629. */
  private static int sequenceEnd(byte[] text, int at) {
    int lead = peek(text, at);
    int second = peek(text, at + 1);
    int lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    int highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    if (lead < 0xC2 || lead > 0xF4 || second < lowest || second > highest) {
      return INVALID;
    }
    int end = at + (lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4);
    for (int i = at + 2; i < end; i++) {
      if ((peek(text, i) & 0xC0) != 0x80) {
        return INVALID;
      }
    }
    return end;
  }

  /** Past the end it gives 0, which is valid nowhere. */
  private static int peek(byte[] text, int at) {
    return at < text.length ? text[at] & 0xFF : 0;
  }
}
