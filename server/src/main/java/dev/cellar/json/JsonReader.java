package dev.cellar.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonParser;
import dev.cellar.api.ErrorCode;
import dev.cellar.api.JsonScanner;
import dev.cellar.api.JsonSyntax;
import dev.cellar.error.ProblemException;
import dev.cellar.util.Bytes;
import java.util.Arrays;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Walks a JSON text once, and checks all that it passes. The caller enters the objects and lists
 * that it knows, and takes everything else as whole values. Nothing is copied or decoded until it
 * is asked for, which makes this the reader for texts that carry many bodies.
 */
public final class JsonReader {
  /** What a value is. */
  public enum Type {
    STRING,
    NUMBER,
    BOOLEAN,
    NULL,
    CONTAINER
  }

  /** Constants that are found by their spelling, without decoding the text. */
  public static final class Words<E> {
    private final E[] constants;
    private final byte[][] spellings;

    public Words(E[] constants, Function<E, String> spelling) {
      this.constants = constants.clone();
      spellings =
          Arrays.stream(constants)
              .map(it -> Bytes.utf8(spelling.apply(it)).array())
              .toArray(byte[][]::new);
    }

    private @Nullable E find(byte[] text, int from, int to) {
      for (int i = 0; i < spellings.length; i++) {
        byte[] word = spellings[i];
        if (word.length == to - from && Arrays.equals(word, 0, word.length, text, from, to)) {
          return constants[i];
        }
      }
      return null;
    }
  }

  private final byte[] text;

  /** The next byte to read. */
  private int at;

  /** Where the name or value that was read last lies. */
  private int start;

  private int end;

  /** Whether an object or a list has just been entered, so that no comma is due. */
  private boolean first;

  public JsonReader(Bytes text) {
    this.text = text.array();
  }

  /** Enters the next value if it is an object, and else passes it. */
  public boolean enterObject() {
    return enter('{');
  }

  /** Enters the next value if it is a list, and else passes it. */
  public boolean enterList() {
    return enter('[');
  }

  /**
   * Reads the next member's name, after which its value is next. At the end it leaves the object.
   */
  public boolean nextMember() {
    if (!advance('}')) {
      return false;
    }
    if (nextValue() != Type.STRING || !take(':')) {
      throw malformed();
    }
    return true;
  }

  /** Whether another element is next. At the end it leaves the list. */
  public boolean nextElement() {
    return advance(']');
  }

  /** Reads one whole value, which may nest as deep as a body. */
  public Type nextValue() {
    start = JsonScanner.skipSpace(text, at);
    end = JsonScanner.valueEnd(text, start);
    if (end < 0) {
      throw malformed();
    }
    at = end;
    return switch (text[start]) {
      case '"' -> Type.STRING;
      case 't', 'f' -> Type.BOOLEAN;
      case 'n' -> Type.NULL;
      case '{', '[' -> Type.CONTAINER;
      default -> Type.NUMBER;
    };
  }

  /** Refuses a text that goes on after the value that has been read. */
  public void finish() {
    if (JsonScanner.skipSpace(text, at) < text.length) {
      throw malformed();
    }
  }

  /** The exact bytes of the last value. */
  public Bytes json() {
    return Bytes.wrap(Arrays.copyOfRange(text, start, end));
  }

  public boolean isTrue() {
    return text[start] == 't';
  }

  /** The last name or string. */
  public String string() {
    return escaped()
        ? JsonText.read(json(), JsonParser::getText)
        : new String(text, start + 1, end - start - 2, UTF_8);
  }

  /** The last name or string in UTF-8, or null if it has half of a surrogate pair. */
  public @Nullable Bytes utf8() {
    if (!escaped()) {
      return Bytes.wrap(Arrays.copyOfRange(text, start + 1, end - 1));
    }
    String decoded = string();
    Bytes bytes = Bytes.utf8(decoded);
    return bytes.text().equals(decoded) ? bytes : null;
  }

  /** The constant that the last name or string spells, if any. */
  public <E> @Nullable E word(Words<E> words) {
    E plain = words.find(text, start + 1, end - 1);
    Bytes decoded = plain == null ? utf8() : null;
    return decoded == null ? plain : words.find(decoded.array(), 0, decoded.length());
  }

  private boolean escaped() {
    for (int i = start + 1; i < end; i++) {
      if (text[i] == '\\') {
        return true;
      }
    }
    return false;
  }

  private boolean enter(char opening) {
    first = take(opening);
    if (!first) {
      nextValue();
    }
    return first;
  }

  private boolean advance(char closing) {
    boolean commaDue = !first;
    first = false;
    if (take(closing)) {
      return false;
    }
    if (commaDue && !take(',')) {
      throw malformed();
    }
    return true;
  }

  private boolean take(char expected) {
    at = JsonScanner.skipSpace(text, at);
    if (at == text.length || text[at] != expected) {
      return false;
    }
    at++;
    return true;
  }

  /** Has Jackson put the fault into words. All before the last value is known to be sound. */
  private RuntimeException malformed() {
    JsonText.read(
        Bytes.wrap(text),
        parser -> {
          do {
            if (parser.currentTokenLocation().getByteOffset() == start) {
              JsonSyntax.skipValue(parser); // The fault may be its depth.
            }
          } while (!parser.getParsingContext().inRoot() && parser.nextToken() != null);
          return true;
        });
    return new ProblemException(ErrorCode.MALFORMED_JSON, "the body is not JSON");
  }
}
