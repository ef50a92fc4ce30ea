package dev.cellar.json;

import dev.cellar.api.Limits;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** An RFC 6901 pointer, such as {@code /tags/0}. With no tokens it points to the whole body. */
record JsonPointer(String text, List<String> tokens) {
  private static final int MAX_INDEX_DIGITS = 9;

  /** Empty if it is not a pointer, or has more tokens than a body has levels. */
  static Optional<JsonPointer> parse(String text) {
    if (!text.isEmpty() && text.charAt(0) != '/') {
      return Optional.empty();
    }
    for (int at = text.indexOf('~'); at >= 0; at = text.indexOf('~', at + 1)) {
      if (!text.startsWith("~0", at) && !text.startsWith("~1", at)) {
        return Optional.empty();
      }
    }
    List<String> tokens = new ArrayList<>();
    for (int from = 1, to; from <= text.length(); from = to + 1) {
      if (tokens.size() == Limits.MAX_DEPTH) {
        return Optional.empty();
      }
      to = text.indexOf('/', from);
      to = to < 0 ? text.length() : to;
      tokens.add(text.substring(from, to).replace("~1", "/").replace("~0", "~"));
    }
    return Optional.of(new JsonPointer(text, tokens));
  }

  /** The array index that a token spells, or -1. */
  static int index(String token) {
    if (token.isEmpty()
        || token.length() > MAX_INDEX_DIGITS
        || (token.charAt(0) == '0' && token.length() > 1)) {
      return -1;
    }
    int index = 0;
    for (int at = 0; at < token.length(); at++) {
      int digit = token.charAt(at) - '0';
      if (digit < 0 || digit > 9) {
        return -1;
      }
      index = 10 * index + digit;
    }
    return index;
  }

  /** The last token as a member's name, with its quotes and colon. */
  Bytes lastAsName() {
    StringBuilder out = new StringBuilder("\"");
    tokens
        .getLast()
        .codePoints()
        .forEach(point -> {
          if (point == '"' || point == '\\') {
            out.append('\\').append((char) point);
          } else if (point < ' ' || Character.getType(point) == Character.SURROGATE) {
            out.append("\\u").append(Integer.toHexString(0x10000 | point), 1, 5);
          } else {
            out.appendCodePoint(point);
          }
        });
    return Bytes.utf8(out.append("\":").toString());
  }

  /** Whether the other points to something within this one's value. */
  boolean encloses(JsonPointer other) {
    return other.text.startsWith(text + "/");
  }
}
