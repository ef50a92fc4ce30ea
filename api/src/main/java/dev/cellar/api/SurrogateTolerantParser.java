package dev.cellar.api;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.util.JsonParserDelegate;
import java.io.IOException;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A parser that takes half a surrogate pair in a member's name. It parses the text behind a {@link
 * SurrogateMask}, and reads each name from the original as if it were a value.
 */
final class SurrogateTolerantParser extends JsonParserDelegate {

  private final JsonFactory factory;
  private final byte[] original;
  private @Nullable String name;

  private SurrogateTolerantParser(JsonFactory factory, byte[] original, byte[] masked)
      throws IOException {
    super(factory.createParser(masked));
    this.factory = factory;
    this.original = original;
  }

  /** Nearly every text has no such name, and gets Jackson's own parser. */
  static JsonParser parser(JsonFactory factory, byte[] text) throws IOException {
    byte[] masked = SurrogateMask.apply(text);
    return Arrays.equals(masked, text)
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
}
