package dev.cellar.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.util.BufferRecycler;
import com.fasterxml.jackson.core.util.JsonRecyclerPools;
import com.fasterxml.jackson.core.util.RecyclerPool;
import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CoderResult;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Checks and slices JSON texts without ever rewriting them. */
public final class JsonText {
  public static final int MAX_BODY_BYTES = 16 << 20;
  public static final int MAX_DEPTH = 256;

  /** A factory keeps the field names that it has seen, so larger texts get one of their own. */
  private static final int SHARED_FACTORY_BYTES = 4096;

  private static final Bytes BYTE_ORDER_MARK = Bytes.utf8("\uFEFF");

  /** Jackson's default keeps its buffers with the thread, and each request has a new one. */
  static final RecyclerPool<BufferRecycler> BUFFERS = JsonRecyclerPools.newBoundedPool(16);

  private static final JsonFactory FACTORY =
      JsonFactory.builder()
          .recyclerPool(BUFFERS)
          .disable(JsonFactory.Feature.CHARSET_DETECTION)
          .disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
          .disable(JsonFactory.Feature.FAIL_ON_SYMBOL_HASH_OVERFLOW)
          .streamReadConstraints(
              StreamReadConstraints.builder()
                  .maxNumberLength(MAX_BODY_BYTES)
                  .maxNameLength(MAX_BODY_BYTES)
                  .build())
          .build();

  private JsonText() {}

  /** Reads something from a parser. */
  public interface Reader<T> {
    T read(JsonParser parser) throws IOException;
  }

  /** Refuses anything but one JSON value within the limits on size and depth. */
  public static Bytes checkBody(Bytes body) {
    checkSize(body.length());
    return read(
        body,
        parser -> {
          skipValue(parser);
          return body;
        });
  }

  public static void checkSize(long bytes) {
    if (bytes > MAX_BODY_BYTES) {
      throw new ProblemException(
          ErrorCode.TOO_LARGE,
          "a body may be at most 16 MiB (%d bytes), not %d".formatted(MAX_BODY_BYTES, bytes));
    }
  }

  /** Hands the reader a parser at the text's first token. The reader must consume one value. */
  public static <T> T read(Bytes text, Reader<T> reader) {
    if (text.prefix(3).equals(BYTE_ORDER_MARK)) {
      throw malformed("it starts with a byte order mark; send UTF-8 without one");
    }
    if (!isUtf8(text)) {
      throw malformed("it is not valid UTF-8");
    }
    JsonFactory factory = text.length() <= SHARED_FACTORY_BYTES ? FACTORY : FACTORY.copy();
    try (JsonParser parser = SurrogateTolerantParser.parser(factory, text.array())) {
      if (parser.nextToken() == null) {
        throw malformed("it is empty");
      }
      T result = reader.read(parser);
      if (parser.nextToken() != null) {
        throw malformed("more follows the first value" + at(parser.currentTokenLocation()));
      }
      return result;
    } catch (JsonProcessingException e) {
      // Jackson's advice on its own features is of no use to callers.
      String cause =
          e.getOriginalMessage()
              .replaceFirst("(?s)(: enable `| \\((start marker|for \\w+ starting) at).*", "");
      throw malformed(cause + at(e.getLocation()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Consumes the value at the parser's token and returns its exact bytes within {@code text}. */
  public static Bytes slice(JsonParser parser, Bytes text) throws IOException {
    int start = (int) parser.currentTokenLocation().getByteOffset();
    skipValue(parser);
    int end;
    if (parser.currentToken().isNumeric()) {
      end = start + parser.getTextLength();
    } else {
      parser.finishToken();
      end = (int) parser.currentLocation().getByteOffset();
    }
    return Bytes.wrap(Arrays.copyOfRange(text.array(), start, end));
  }

  /** Decodes in pieces, since the whole text would take twice its size again. */
  public static boolean isUtf8(Bytes bytes) {
    CharsetDecoder decoder = UTF_8.newDecoder();
    ByteBuffer rest = ByteBuffer.wrap(bytes.array());
    CharBuffer discarded = CharBuffer.allocate(Math.min(bytes.length(), 2048));
    CoderResult result;
    do {
      result = decoder.decode(rest, discarded.clear(), true);
    } while (result.isOverflow());
    return !result.isError();
  }

  private static void skipValue(JsonParser parser) throws IOException {
    int depth = parser.currentToken().isStructStart() ? 1 : 0;
    while (depth > 0) {
      JsonToken token = parser.nextToken();
      if (token.isStructEnd()) {
        depth--;
      } else if (token.isStructStart() && ++depth > MAX_DEPTH) {
        throw new ProblemException(
            ErrorCode.TOO_DEEP, "a body may be nested at most " + MAX_DEPTH + " levels deep");
      }
    }
  }

  private static String at(@Nullable JsonLocation location) {
    return location == null
        ? ""
        : " (line %d, column %d)".formatted(location.getLineNr(), location.getColumnNr());
  }

  private static ProblemException malformed(String cause) {
    return new ProblemException(ErrorCode.MALFORMED_JSON, "the body is not valid JSON: " + cause);
  }
}
