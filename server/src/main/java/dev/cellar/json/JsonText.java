package dev.cellar.json;

import com.fasterxml.jackson.core.JsonParser;
import dev.cellar.api.JsonSyntax;
import dev.cellar.api.Limits;
import dev.cellar.error.ProblemException;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.util.Arrays;

/**
 * Checks and slices JSON texts without ever rewriting them: {@link JsonSyntax} with the server's
 * errors.
 */
public final class JsonText {
  public static final int MAX_BODY_BYTES = Limits.MAX_BODY_BYTES;

  private static final int BRIEF_CHARACTERS = 100;

  private JsonText() {}

  /** Cuts a user's text that is quoted back in an error, and makes it valid UTF-8. */
  public static String brief(String text) {
    boolean cut = text.length() > BRIEF_CHARACTERS;
    return Bytes.utf8(cut ? text.substring(0, BRIEF_CHARACTERS) + "..." : text).text();
  }

  /** Refuses anything but one JSON value within the limits on size and depth. */
  public static Bytes checkBody(Bytes body) {
    return Bytes.wrap(ProblemException.translating(() -> JsonSyntax.checkBody(body.array())));
  }

  public static void checkSize(long bytes) {
    ProblemException.translating(() -> JsonSyntax.checkSize(bytes));
  }

  /** Hands the reader a parser at the text's first token. The reader must consume one value. */
  public static <T> T read(Bytes text, JsonSyntax.Reader<T> reader) {
    return ProblemException.translating(() -> JsonSyntax.read(text.array(), reader));
  }

  /** Within {@link #read}, consumes the value at the parser's token and returns its exact bytes. */
  public static Bytes slice(JsonParser parser, Bytes text) throws IOException {
    int start = (int) parser.currentTokenLocation().getByteOffset();
    JsonSyntax.skipValue(parser);
    int end;
    if (parser.currentToken().isNumeric()) {
      end = start + parser.getTextLength();
    } else {
      parser.finishToken();
      end = (int) parser.currentLocation().getByteOffset();
    }
    return Bytes.wrap(Arrays.copyOfRange(text.array(), start, end));
  }
}
