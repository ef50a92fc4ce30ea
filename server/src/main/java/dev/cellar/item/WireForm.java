package dev.cellar.item;

import dev.cellar.json.JsonBuffer;
import dev.cellar.json.JsonCursor;
import dev.cellar.json.JsonSlice;
import dev.cellar.util.Bytes;
import java.util.Map;

/**
 * Items as DynamoDB's requests and answers have them, such as {@code {"n":{"N":"1"}}}. Each way is
 * one pass that builds no tree. What comes in must be valid JSON, and is checked for the rest.
 */
public final class WireForm {
  private static final byte[] STRING = JsonBuffer.syntax("{'S':");
  private static final byte[] NUMBER = JsonBuffer.syntax("{'N':'");
  private static final byte[] LIST = JsonBuffer.syntax("{'L':[");
  private static final byte[] MAP = JsonBuffer.syntax("{'M':");
  private static final byte[] NUMBER_SET = JsonBuffer.syntax("{'NS':[");
  private static final byte[] TRUE = JsonBuffer.syntax("{'BOOL':true");
  private static final byte[] FALSE = JsonBuffer.syntax("{'BOOL':false");
  private static final byte[] NULL = JsonBuffer.syntax("{'NULL':true");

  private WireForm() {}

  /** A user's item or key in the {@link StoredForm}. {@link ItemSize} checks its size. */
  public static Bytes toStored(JsonSlice item) {
    return new WireReader(item).item();
  }

  /** A user's item or key. */
  public static Map<String, AttributeValue> readItem(JsonSlice item) {
    return StoredForm.readItem(JsonSlice.of(toStored(item)));
  }

  /** A user's value in the {@link StoredForm}. */
  public static Bytes valueToStored(JsonSlice value) {
    return new WireReader(value).value();
  }

  /** A user's value. */
  public static AttributeValue read(JsonSlice value) {
    return StoredForm.read(JsonSlice.of(valueToStored(value)));
  }

  /** Appends a stored item. */
  public static JsonBuffer appendItem(JsonSlice stored, JsonBuffer out) {
    members(stored.text(), stored.from(), out);
    return out;
  }

  public static Bytes fromStored(Bytes stored) {
    return appendItem(JsonSlice.of(stored), new JsonBuffer(2 * stored.length())).toBytes();
  }

  public static Bytes writeItem(Map<String, AttributeValue> item) {
    return fromStored(StoredForm.writeItem(item));
  }

  /**
   * Like those below, it takes the offset of a stored value and gives the one after it. Every read
   * passes here, so they go without a cursor, which the lack of space in the stored form allows.
   */
  private static int members(byte[] text, int from, JsonBuffer out) {
    int at = from;
    if (text[at + 1] == '}') {
      at = copy(text, at, at + 1, out);
    }
    while (text[at] != '}') {
      int colon = JsonCursor.stringEnd(text, at + 2);
      at = value(text, copy(text, at, colon + 1, out), out);
    }
    out.append('}');
    return at + 1;
  }

  private static int value(byte[] text, int at, JsonBuffer out) {
    int end =
        switch (text[at]) {
          case '"' -> copy(text, at, JsonCursor.stringEnd(text, at + 1), out.append(STRING));
          case '{' -> object(text, at, out);
          case '[' -> elements(text, at, false, out.append(LIST));
          case 't' -> word(at, "true", TRUE, out);
          case 'f' -> word(at, "false", FALSE, out);
          case 'n' -> word(at, "null", NULL, out);
          default -> number(text, at, out.append(NUMBER));
        };
    out.append('}');
    return end;
  }

  /** A map or a tagged value. */
  private static int object(byte[] text, int at, JsonBuffer out) {
    AttributeType tag = StoredForm.tagAt(text, at);
    if (tag == null) {
      return members(text, at, out.append(MAP));
    }
    int held = JsonCursor.stringEnd(text, at + 2) + 1;
    if (tag == AttributeType.M) {
      return members(text, held, out.append(MAP)) + 1;
    }
    if (tag == AttributeType.NS) {
      return elements(text, held, true, out.append(NUMBER_SET)) + 1;
    }
    // The others hold only strings, and just lose their dollar sign.
    int end = held;
    while (text[end] != '}') {
      end = text[end] == '"' ? JsonCursor.stringEnd(text, end + 1) : end + 1;
    }
    return copy(text, at + 3, end, out.append(text, at, 2)) + 1;
  }

  private static int elements(byte[] text, int from, boolean numberSet, JsonBuffer out) {
    int at = from + 1;
    while (text[at] != ']') {
      if (text[at] == ',') {
        out.append(',');
        at++;
      }
      at = numberSet ? number(text, at, out.append('"')) : value(text, at, out);
    }
    out.append(']');
    return at + 1;
  }

  /** Its opening quote has been written. */
  private static int number(byte[] text, int at, JsonBuffer out) {
    int end = at + 1;
    while (text[end] != ',' && text[end] != '}' && text[end] != ']') {
      end++;
    }
    out.append(text, at, end - at).append('"');
    return end;
  }

  private static int word(int at, String stored, byte[] wire, JsonBuffer out) {
    out.append(wire);
    return at + stored.length();
  }

  private static int copy(byte[] text, int from, int to, JsonBuffer out) {
    out.append(text, from, to - from);
    return to;
  }
}
