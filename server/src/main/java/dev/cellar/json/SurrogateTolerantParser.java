package dev.cellar.json;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.util.JsonParserDelegate;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * A parser that takes half a surrogate pair in a member's name, as JSON's grammar does. Jackson's
 * takes one only in a value. So it gets a copy of the same length without the surrogates in names,
 * and such a name is read from the original, as if it were a value.
 */
final class SurrogateTolerantParser extends JsonParserDelegate {
  /** An escaped surrogate begins with a d, and becomes an ordinary character with a c there. */
  private static final int FIRST_DIGIT = 2;

  private final JsonFactory factory;
  private final byte[] original;
  private @Nullable String name;

  private SurrogateTolerantParser(JsonFactory factory, byte[] original, byte[] masked)
      throws IOException {
    super(factory.createParser(masked));
    this.factory = factory;
    this.original = original;
  }

  /** Nearly every text has no surrogate in a name, and gets Jackson's own parser. */
  static JsonParser parser(JsonFactory factory, byte[] text) throws IOException {
    byte[] masked = mask(text);
    return masked == null
        ? factory.createParser(text)
        : new SurrogateTolerantParser(factory, text, masked);
  }

  @Override
  public @Nullable JsonToken nextToken() throws IOException {
    JsonToken token = delegate.nextToken();
    if (token == JsonToken.FIELD_NAME) {
      int quote = (int) delegate.currentTokenLocation().getByteOffset();
      try (JsonParser value = factory.createParser(original, quote, original.length - quote)) {
        name = value.nextTextValue();
      }
    }
    return token;
  }

  @Override
  public @Nullable String nextFieldName() throws IOException {
    return nextToken() == JsonToken.FIELD_NAME ? name : null;
  }

  /** The last name that was read. */
  @Override
  public @Nullable String currentName() {
    return name;
  }

  /** Null if no name has an escaped surrogate. */
  private static byte @Nullable [] mask(byte[] text) {
    byte[] masked = null;
    for (int at = 0; at < text.length; at++) {
      if (text[at] != '"') {
        continue;
      }
      int start = ++at;
      boolean surrogates = false;
      for (; at < text.length && text[at] != '"'; at += text[at] == '\\' ? 2 : 1) {
        surrogates |= isSurrogate(text, at);
      }
      if (surrogates && precedesColon(text, at)) {
        masked = masked == null ? text.clone() : masked;
        for (int i = start; i < at; i += text[i] == '\\' ? 2 : 1) {
          if (isSurrogate(text, i)) {
            masked[i + FIRST_DIGIT] = 'c';
          }
        }
      }
    }
    return masked;
  }

  private static boolean isSurrogate(byte[] text, int at) {
    return text[at] == '\\'
        && at + FIRST_DIGIT < text.length
        && text[at + 1] == 'u'
        && Character.toLowerCase((char) text[at + FIRST_DIGIT]) == 'd';
  }

  private static boolean precedesColon(byte[] text, int quote) {
    int next = quote + 1;
    while (next < text.length && Character.isWhitespace(text[next])) {
      next++;
    }
    return next < text.length && text[next] == ':';
  }
}
