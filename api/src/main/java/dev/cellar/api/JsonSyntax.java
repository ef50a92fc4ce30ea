package dev.cellar.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.util.BufferRecycler;
import com.fasterxml.jackson.core.util.JsonParserDelegate;
import com.fasterxml.jackson.core.util.JsonRecyclerPools;
import com.fasterxml.jackson.core.util.RecyclerPool;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** What counts as JSON that Cellar stores. A failed check throws {@link BadInputException}. */
public final class JsonSyntax {
  /**
   * Jackson's default keeps its buffers with the thread, and each request on a node has a new one.
   */
  public static final RecyclerPool<BufferRecycler> BUFFERS = JsonRecyclerPools.newBoundedPool(16);

  /** A factory keeps the field names that it has seen, so larger texts get one of their own. */
  private static final int SHARED_FACTORY_BYTES = 4096;

  private static final byte[] BYTE_ORDER_MARK = "\uFEFF".getBytes(UTF_8);
  private static final JsonFactory FACTORY = newFactory().setRecyclerPool(BUFFERS);

  /** Reads something from a parser. */
  public interface Reader<T> {
    T read(JsonParser parser) throws IOException;
  }

  private JsonSyntax() {}

  /** A factory whose parsers take the longest numbers and names that a body can have. */
  public static JsonFactory newFactory() {
    return JsonFactory.builder()
        .disable(JsonFactory.Feature.CHARSET_DETECTION)
        .disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
        .disable(JsonFactory.Feature.FAIL_ON_SYMBOL_HASH_OVERFLOW)
        .enable(StreamReadFeature.USE_FAST_BIG_NUMBER_PARSER)
        .streamReadConstraints(
            StreamReadConstraints.builder()
                .maxNumberLength(Limits.MAX_BODY_BYTES)
                .maxNameLength(Limits.MAX_BODY_BYTES)
                .build())
        .build();
  }

  /** Returns the body if it is one JSON value within the limits on size and depth. */
  public static byte[] checkBody(byte[] body) {
    checkSize(body.length);
    int end = JsonScanner.valueEnd(body, 0);
    if (end != JsonScanner.INVALID && JsonScanner.skipSpace(body, end) == body.length) {
      return body;
    }
    // The parser puts the fault into words.
    return read(
        body,
        parser -> {
          skipValue(parser);
          return body;
        });
  }

  /** Returns the size if a body may have it. */
  public static long checkSize(long bytes) {
    if (bytes > Limits.MAX_BODY_BYTES) {
      throw new BadInputException(
          ErrorCode.TOO_LARGE,
          "a body may be at most 16 MiB (%d bytes), not %d"
              .formatted(Limits.MAX_BODY_BYTES, bytes));
    }
    return bytes;
  }

  /** Hands the reader a parser at the text's first token. The reader must consume one value. */
  public static <T> T read(byte[] text, Reader<T> reader) {
    if (text.length >= 3 && Arrays.equals(text, 0, 3, BYTE_ORDER_MARK, 0, 3)) {
      throw malformed("it starts with a byte order mark; send UTF-8 without one");
    }
    if (!isUtf8(text)) {
      throw malformed("it is not UTF-8");
    }
    JsonFactory factory = text.length <= SHARED_FACTORY_BYTES ? FACTORY : FACTORY.copy();
    try (JsonParser parser = SurrogateTolerantParser.parser(factory, text)) {
      if (parser.nextToken() == null) {
        throw malformed("it is empty");
      }
      T result = reader.read(parser);
      if (parser.nextToken() != null) {
        throw malformed("more follows the first value" + at(parser.currentTokenLocation()));
      }
      return result;
    } catch (JsonProcessingException e) {
      throw malformed(explain(e) + at(e.getLocation()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Consumes the value at the parser's token, and checks its depth. */
  public static void skipValue(JsonParser parser) throws IOException {
    int depth = parser.currentToken().isStructStart() ? 1 : 0;
    while (depth > 0) {
      JsonToken token = parser.nextToken();
      if (token.isStructEnd()) {
        depth--;
      } else if (token.isStructStart() && ++depth > Limits.MAX_DEPTH) {
        throw new BadInputException(
            ErrorCode.TOO_DEEP, "the body nests deeper than the limit of 256 levels");
      }
    }
  }

  public static boolean isUtf8(byte[] bytes) {
    return JsonScanner.isUtf8(bytes);
  }

  public static boolean isSpace(byte b) {
    return b == ' ' || b == '\n' || b == '\r' || b == '\t';
  }

  /** A parser's complaint, without Jackson's advice on its own features. */
  public static String explain(JsonProcessingException e) {
    return e.getOriginalMessage()
        .replaceFirst(
            "(?s)( \\((start marker|for \\w+ starting) at|: enable `| \\(not recognized as one| \\(consider enabling).*",
            "");
  }

  private static String at(@Nullable JsonLocation location) {
    return location == null
        ? ""
        : " (line %s, column %s)".formatted(location.getLineNr(), location.getColumnNr());
  }

  private static BadInputException malformed(String cause) {
    return new BadInputException(ErrorCode.MALFORMED_JSON, "the body is not JSON: " + cause);
  }

  /**
   * A parser that takes half a surrogate pair in a member's name. It parses the text behind a
   * {@link SurrogateMask}, and reads each name from the original as if it were a value.
   */
  private static final class SurrogateTolerantParser extends JsonParserDelegate {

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
}
