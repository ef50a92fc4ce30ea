package dev.cellar.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cellar.api.JsonContainer;
import dev.cellar.api.JsonSyntax;
import dev.cellar.util.Bytes;
import java.util.Arrays;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** One value within a text that is known to be valid JSON. It shares the text's bytes. */
public final class JsonSlice {
  private final byte[] text;
  private final int from;
  private final int to;

  JsonSlice(byte[] text, int from, int to) {
    this.text = text;
    this.from = from;
    this.to = to;
  }

  /** The value of a text that has been checked, without the space around it. */
  public static JsonSlice of(Bytes checked) {
    return of(checked.array(), 0, checked.length());
  }

  /** The same for a text that is part of an array. */
  public static JsonSlice of(byte[] text, int from, int to) {
    while (JsonSyntax.isSpace(text[from])) {
      from++;
    }
    while (JsonSyntax.isSpace(text[to - 1])) {
      to--;
    }
    return new JsonSlice(text, from, to);
  }

  /** The whole text, which must not be changed. */
  public byte[] text() {
    return text;
  }

  public int from() {
    return from;
  }

  public int to() {
    return to;
  }

  public int length() {
    return to - from;
  }

  public SortKeys.Kind kind() {
    return switch (text[from]) {
      case '"' -> SortKeys.Kind.STRING;
      case '{' -> SortKeys.Kind.OBJECT;
      case '[' -> SortKeys.Kind.ARRAY;
      case 'n' -> SortKeys.Kind.NULL;
      case 't', 'f' -> SortKeys.Kind.BOOLEAN;
      default -> SortKeys.Kind.NUMBER;
    };
  }

  public boolean isTrue() {
    return text[from] == 't';
  }

  /** A copy of the value's exact bytes. */
  public Bytes bytes() {
    return Bytes.wrap(Arrays.copyOfRange(text, from, to));
  }

  /** The characters of a string. */
  public String string() {
    int plain = JsonCursor.quoteOrBackslash(text, from + 1);
    if (plain == to - 1) {
      return new String(text, from + 1, length() - 2, UTF_8);
    }
    StringBuilder out = new StringBuilder();
    int at = from + 1;
    while (true) {
      out.append(new String(text, at, plain - at, UTF_8));
      if (plain == to - 1) {
        return out.toString();
      }
      out.append(unescape(plain + 1));
      at = plain + (text[plain + 1] == 'u' ? 6 : 2);
      plain = JsonCursor.quoteOrBackslash(text, at);
    }
  }

  /** The members of an object in their order, with every one of those that share a name. */
  public void forEachMember(BiConsumer<String, JsonSlice> action) {
    JsonCursor cursor = new JsonCursor(this);
    cursor.enter();
    while (cursor.next()) {
      cursor.passName();
      action.accept(cursor.name().string(), cursor.value());
    }
  }

  /** The elements of an array. */
  public void forEachElement(Consumer<JsonSlice> action) {
    JsonCursor cursor = new JsonCursor(this);
    cursor.enter();
    while (cursor.next()) {
      action.accept(cursor.value());
    }
  }

  /**
   * What indexes and filters see of this value: itself, or if it is an array, its elements and
   * those of the arrays in it.
   */
  public void flatten(Consumer<JsonSlice> action) {
    if (text[from] == '[') {
      flatten(new JsonCursor(this), action);
    } else {
      action.accept(this);
    }
  }

  /** How many objects and arrays it nests. */
  int depth() {
    return text[from] == '{' || text[from] == '[' ? JsonContainer.at(text, from).depth() : 0;
  }

  /** The value as JSON. */
  @Override
  public String toString() {
    return new String(text, from, length(), UTF_8);
  }

  private static void flatten(JsonCursor cursor, Consumer<JsonSlice> action) {
    cursor.enter();
    while (cursor.next()) {
      if (cursor.atArray()) {
        flatten(cursor, action);
      } else {
        action.accept(cursor.value());
      }
    }
  }

  private char unescape(int at) {
    return switch (text[at]) {
      case 'b' -> '\b';
      case 'f' -> '\f';
      case 'n' -> '\n';
      case 'r' -> '\r';
      case 't' -> '\t';
      case 'u' -> {
        int unit = 0;
        for (int i = at + 1; i <= at + 4; i++) {
          unit = unit << 4 | Character.digit(text[i], 16);
        }
        yield (char) unit;
      }
      default -> (char) text[at];
    };
  }
}
