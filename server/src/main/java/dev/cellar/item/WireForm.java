package dev.cellar.item;

import dev.cellar.json.JsonBuffer;
import dev.cellar.json.JsonCursor;
import dev.cellar.json.JsonSlice;
import dev.cellar.util.Bytes;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Items as DynamoDB's requests and answers have them, such as {@code {"n":{"N":"1"}}}. Each way is
 * one pass that builds no tree. What comes in must be valid JSON, and is checked for the rest.
 */
public final class WireForm {
  private static final byte[][] OPENINGS =
      Stream.of(AttributeType.values())
          .map(type -> JsonBuffer.syntax("{'" + type + "':"))
          .toArray(byte[][]::new);
  private static final byte[] TRUE = JsonBuffer.syntax("true");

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
    members(stored.text(), new JsonCursor(stored), out);
    return out;
  }

  public static Bytes fromStored(Bytes stored) {
    return appendItem(JsonSlice.of(stored), new JsonBuffer(2 * stored.length())).toBytes();
  }

  public static Bytes writeItem(Map<String, AttributeValue> item) {
    return fromStored(StoredForm.writeItem(item));
  }

  private static void members(byte[] text, JsonCursor cursor, JsonBuffer out) {
    out.append('{');
    cursor.enter();
    for (boolean first = true; cursor.next(); first = false) {
      cursor.passName();
      value(text, cursor, (first ? out : out.append(',')).append(cursor.name()).append(':'));
    }
    out.append('}');
  }

  private static void value(byte[] text, JsonCursor cursor, JsonBuffer out) {
    AttributeType type = StoredForm.typeAt(text, cursor.offset());
    boolean tagged = StoredForm.tagAt(text, cursor.offset()) != null;
    if (tagged) {
      StoredForm.enterTag(cursor);
    }
    out.append(opening(type));
    switch (type) {
      case S, B, BOOL, SS, BS -> out.append(cursor.value());
      case N -> number(cursor, out);
      case NULL -> {
        cursor.skip();
        out.append(TRUE);
      }
      case M -> members(text, cursor, out);
      case L, NS -> {
        out.append('[');
        cursor.enter();
        for (boolean first = true; cursor.next(); first = false) {
          if (type == AttributeType.L) {
            value(text, cursor, first ? out : out.append(','));
          } else {
            number(cursor, first ? out : out.append(','));
          }
        }
        out.append(']');
      }
    }
    out.append('}');
    if (tagged) {
      cursor.next();
    }
  }

  private static void number(JsonCursor cursor, JsonBuffer out) {
    out.append('"').append(cursor.value()).append('"');
  }

  @SuppressWarnings("EnumOrdinal") // The table is made from the same values.
  private static byte[] opening(AttributeType type) {
    return OPENINGS[type.ordinal()];
  }
}
