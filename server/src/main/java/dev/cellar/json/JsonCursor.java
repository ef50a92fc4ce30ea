package dev.cellar.json;

import dev.cellar.api.JsonContainer;
import dev.cellar.api.JsonSyntax;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/**
 * Walks a text that is known to be valid JSON. It checks and decodes nothing, which makes it
 * several times as fast as a parser, and it knows the offset of every byte.
 */
public final class JsonCursor {
  private static final VarHandle WORDS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
  private static final long ONES = 0x0101010101010101L;

  private final byte[] text;
  private final int limit;
  private int at;
  private int nameFrom;
  private int nameTo;
  private boolean nameEscaped;

  public JsonCursor(JsonSlice value) {
    text = value.text();
    at = value.from();
    limit = value.to();
  }

  public int offset() {
    return at;
  }

  public boolean atObject() {
    return text[at] == '{';
  }

  public boolean atArray() {
    return text[at] == '[';
  }

  /** Steps into the object or array here. */
  public void enter() {
    at++;
  }

  /** Moves to the next member or element, or past the container's end if there is none. */
  public boolean next() {
    skipSpace();
    byte b = text[at];
    if (b == '}' || b == ']') {
      at++;
      return false;
    }
    if (b == ',') {
      at++;
      skipSpace();
    }
    return true;
  }

  /** Moves from the start of a member to its value. */
  public void passName() {
    nameFrom = at;
    int stop = quoteOrBackslash(text, at + 1);
    nameEscaped = text[stop] == '\\';
    nameTo = nameEscaped ? stringEnd(text, stop) : stop + 1;
    at = nameTo;
    skipSpace();
    at++;
    skipSpace();
  }

  /** The name that was last passed, as a JSON string. */
  public JsonSlice name() {
    return new JsonSlice(text, nameFrom, nameTo);
  }

  /** Whether that name's bytes differ from those between its quotes. */
  public boolean nameEscaped() {
    return nameEscaped;
  }

  /** Consumes the value here. */
  public JsonSlice value() {
    int from = at;
    skip();
    return new JsonSlice(text, from, at);
  }

  /** Moves past the value here. */
  public void skip() {
    byte first = text[at];
    if (first == '"') {
      at = stringEnd(text, at + 1);
    } else if (first == '{' || first == '[') {
      at = JsonContainer.at(text, at).end();
    } else {
      int i = at + 1;
      while (i < limit && !endsScalar(text[i])) {
        i++;
      }
      at = i;
    }
  }

  private void skipSpace() {
    while (text[at] <= ' ') {
      at++;
    }
  }

  private static boolean endsScalar(byte b) {
    return b == ',' || b == '}' || b == ']' || JsonSyntax.isSpace(b);
  }

  /** From within a string, the offset after its closing quote. */
  public static int stringEnd(byte[] text, int from) {
    int stop = quoteOrBackslash(text, from);
    while (text[stop] == '\\') {
      stop = quoteOrBackslash(text, stop + 2);
    }
    return stop + 1;
  }

  /** From within a string, the next of either. It tests eight bytes at a time. */
  public static int quoteOrBackslash(byte[] text, int from) {
    int i = from;
    for (; i <= text.length - Long.BYTES; i += Long.BYTES) {
      long word = (long) WORDS.get(text, i);
      long found = zeroBytes(word ^ (ONES * '"')) | zeroBytes(word ^ (ONES * '\\'));
      if (found != 0) {
        return i + (Long.numberOfTrailingZeros(found) >>> 3);
      }
    }
    while (text[i] != '"' && text[i] != '\\') {
      i++;
    }
    return i;
  }

  /** Its lowest set bit lies in the word's lowest zero byte. */
  private static long zeroBytes(long word) {
    return (word - ONES) & ~word & (ONES << 7);
  }
}
