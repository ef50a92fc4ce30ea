package dev.cellar.item;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.cellar.item.AttributeValue.Bin;
import dev.cellar.item.AttributeValue.Bool;
import dev.cellar.item.AttributeValue.ListValue;
import dev.cellar.item.AttributeValue.MapValue;
import dev.cellar.item.AttributeValue.Null;
import dev.cellar.item.AttributeValue.Num;
import dev.cellar.item.AttributeValue.SetValue;
import dev.cellar.item.AttributeValue.Str;
import dev.cellar.json.JsonBuffer;
import dev.cellar.json.JsonCursor;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.WorkLimit;
import dev.cellar.util.Bytes;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Items as cells hold them: plain JSON, so that everything in Cellar works on a table. Stored data
 * depends on it.
 *
 * <p>Numbers are written out in full. What JSON lacks is an object of one tagged member: {@code
 * {"$B":"base64"}}, {@code {"$SS":["a"]}}, {@code {"$NS":[1]}} and {@code {"$BS":["base64"]}}. A
 * map whose first name is a tag is wrapped in {@code {"$M":...}}. The item itself is never wrapped.
 * There is no space between tokens. Names and strings have one spelling, that of {@link #string},
 * so they can be compared as bytes.
 */
public final class StoredForm {
  private static final byte[] TAG = JsonBuffer.syntax("{'$");
  private static final byte[] TAG_END = JsonBuffer.syntax("':");
  private static final byte[] TRUE = JsonBuffer.syntax("true");
  private static final byte[] FALSE = JsonBuffer.syntax("false");
  private static final byte[] NULL = JsonBuffer.syntax("null");

  private StoredForm() {}

  /** The attributes of a stored item, in a map that the caller may change. */
  public static Map<String, AttributeValue> readItem(JsonSlice item) {
    return members(item.text(), new JsonCursor(item));
  }

  /** One attribute of a stored item. The others are not decoded. */
  public static @Nullable AttributeValue attribute(JsonSlice item, String name) {
    JsonSlice value = member(item, name);
    return value == null ? null : read(value);
  }

  /** The stored value of a member of an item, or of a map that has been {@link #unwrapped}. */
  public static @Nullable JsonSlice member(JsonSlice map, String name) {
    return member(map, spelled(name));
  }

  /** A name or a string as it is stored, with its quotes. */
  static Bytes spelled(String text) {
    return string(text, new JsonBuffer(text.length() + 2)).toBytes();
  }

  static @Nullable JsonSlice member(JsonSlice map, Bytes spelledName) {
    byte[] wanted = spelledName.array();
    JsonCursor cursor = new JsonCursor(map);
    cursor.enter();
    while (cursor.next()) {
      cursor.passName();
      JsonSlice found = cursor.name();
      if (Arrays.equals(found.text(), found.from(), found.to(), wanted, 0, wanted.length)) {
        return cursor.value();
      }
      cursor.skip();
    }
    return null;
  }

  public static AttributeValue read(JsonSlice value) {
    return read(value.text(), new JsonCursor(value));
  }

  /** Whether two stored values are equal, whatever the order of their maps' members. */
  static boolean equal(JsonSlice a, JsonSlice b, WorkLimit work) {
    if (Arrays.equals(a.text(), a.from(), a.to(), b.text(), b.from(), b.to())) {
      return true;
    }
    work.spend(a.length() + b.length());
    AttributeType type = typeOf(a);
    if (type != typeOf(b) || (type != AttributeType.L && type != AttributeType.M)) {
      return false;
    }
    work.spend(ItemTest.DECODING_COST * (a.length() + b.length()));
    return read(a).equals(read(b));
  }

  /** Whether a JSON string has a backslash. One without is spelled as it is stored. */
  static boolean hasEscapes(JsonSlice string) {
    return JsonCursor.quoteOrBackslash(string.text(), string.from() + 1) < string.to() - 1;
  }

  public static AttributeType typeOf(JsonSlice value) {
    return typeAt(value.text(), value.from());
  }

  /** What a tagged value holds, and any other value itself. */
  public static JsonSlice unwrapped(JsonSlice value) {
    if (tagAt(value.text(), value.from()) == null) {
      return value;
    }
    JsonCursor cursor = new JsonCursor(value);
    enterTag(cursor);
    return cursor.value();
  }

  public static Bytes writeItem(Map<String, AttributeValue> item) {
    JsonBuffer out = new JsonBuffer(256);
    writeMembers(item, out);
    return out.toBytes();
  }

  public static Bytes write(AttributeValue value) {
    JsonBuffer out = new JsonBuffer(64);
    write(value, out);
    return out.toBytes();
  }

  static void write(AttributeValue value, JsonBuffer out) {
    switch (value) {
      case Str _, Num _ -> writeScalar(value, out);
      case Bool(var truth) -> out.append(truth ? TRUE : FALSE);
      case Null _ -> out.append(NULL);
      case Bin _ -> {
        writeScalar(value, openTag(AttributeType.B, out));
        out.append('}');
      }
      case ListValue(var elements) -> writeArray(elements, StoredForm::write, out);
      case SetValue(var members) -> {
        writeArray(members, StoredForm::writeScalar, openTag(value.type(), out));
        out.append('}');
      }
      case MapValue(var members) -> {
        boolean wrapped = !members.isEmpty() && tag(members.keySet().iterator().next()) != null;
        writeMembers(members, wrapped ? openTag(AttributeType.M, out) : out);
        if (wrapped) {
          out.append('}');
        }
      }
    }
  }

  /** A string with the fewest escapes. Half a surrogate pair has one, since UTF-8 lacks it. */
  static JsonBuffer string(String text, JsonBuffer out) {
    if (isUnicode(text)) {
      return out.string(text);
    }
    out.append('"');
    for (int from = 0; from < text.length(); ) {
      int half = nextHalfPair(text, from);
      if (half > from) {
        Bytes quoted = spelled(text.substring(from, half));
        out.append(quoted.array(), 1, quoted.length() - 2);
      }
      if (half < text.length()) {
        out.append(("\\u" + Integer.toHexString(text.charAt(half))).getBytes(US_ASCII));
      }
      from = half + 1;
    }
    return out.append('"');
  }

  /** Whether it has no half of a surrogate pair by itself. */
  static boolean isUnicode(String text) {
    return nextHalfPair(text, 0) == text.length();
  }

  /** The text's length if there is none. */
  private static int nextHalfPair(String text, int from) {
    int at = from;
    while (at < text.length()) {
      int point = text.codePointAt(at);
      if (point >= Character.MIN_SURROGATE && point <= Character.MAX_SURROGATE) {
        break;
      }
      at += Character.charCount(point);
    }
    return at;
  }

  static JsonBuffer openTag(AttributeType type, JsonBuffer out) {
    return out.append(TAG).append(type.name().getBytes(US_ASCII)).append(TAG_END);
  }

  /** Moves from a tagged value to what it holds. A later {@code next} leaves it. */
  static void enterTag(JsonCursor cursor) {
    cursor.enter();
    cursor.next();
    cursor.passName();
  }

  /** The type that a name stands for, if it is a tag. */
  static @Nullable AttributeType tag(String name) {
    return switch (name) {
      case "$B", "$SS", "$NS", "$BS", "$M" -> AttributeType.named(name.substring(1));
      default -> null;
    };
  }

  /** The tag of the stored value at an offset, if it has one. */
  static @Nullable AttributeType tagAt(byte[] text, int at) {
    if (text[at] != '{' || text[at + 1] != '"' || text[at + 2] != '$') {
      return null;
    }
    int stop = JsonCursor.quoteOrBackslash(text, at + 2);
    return text[stop] == '"' ? tag(new String(text, at + 2, stop - at - 2, UTF_8)) : null;
  }

  static AttributeType typeAt(byte[] text, int at) {
    return switch (text[at]) {
      case '"' -> AttributeType.S;
      case '[' -> AttributeType.L;
      case 't', 'f' -> AttributeType.BOOL;
      case 'n' -> AttributeType.NULL;
      case '{' -> requireNonNullElse(tagAt(text, at), AttributeType.M);
      default -> AttributeType.N;
    };
  }

  private static AttributeValue read(byte[] text, JsonCursor cursor) {
    AttributeType type = typeAt(text, cursor.offset());
    boolean tagged = tagAt(text, cursor.offset()) != null;
    if (tagged) {
      enterTag(cursor);
    }
    AttributeValue value =
        switch (type) {
          case S, N, B -> scalar(type, cursor.value());
          case BOOL, NULL -> {
            boolean truth = cursor.value().isTrue();
            yield type == AttributeType.NULL ? new Null() : new Bool(truth);
          }
          case M -> new MapValue(members(text, cursor));
          case L -> new ListValue(elements(cursor, () -> read(text, cursor)));
          case SS, NS, BS ->
              new SetValue(elements(cursor, () -> scalar(type.member(), cursor.value())));
        };
    if (tagged) {
      cursor.next();
    }
    return value;
  }

  private static AttributeValue scalar(AttributeType type, JsonSlice json) {
    return switch (type) {
      case N -> new Num(new BigDecimal(json.toString()));
      case B -> new Bin(Bytes.wrap(Base64.getDecoder().decode(json.string())));
      default -> new Str(json.string());
    };
  }

  private static Map<String, AttributeValue> members(byte[] text, JsonCursor cursor) {
    Map<String, AttributeValue> members = new LinkedHashMap<>();
    cursor.enter();
    while (cursor.next()) {
      cursor.passName();
      members.put(cursor.name().string(), read(text, cursor));
    }
    return members;
  }

  private static List<AttributeValue> elements(JsonCursor cursor, Supplier<AttributeValue> next) {
    List<AttributeValue> elements = new ArrayList<>();
    cursor.enter();
    while (cursor.next()) {
      elements.add(next.get());
    }
    return elements;
  }

  private static void writeScalar(AttributeValue value, JsonBuffer out) {
    if (value instanceof Num) {
      out.append(value.scalarText().getBytes(US_ASCII));
    } else {
      string(value.scalarText(), out);
    }
  }

  private static void writeMembers(Map<String, AttributeValue> members, JsonBuffer out) {
    char before = '{';
    for (Map.Entry<String, AttributeValue> member : members.entrySet()) {
      write(member.getValue(), string(member.getKey(), out.append(before)).append(':'));
      before = ',';
    }
    (members.isEmpty() ? out.append('{') : out).append('}');
  }

  private static void writeArray(
      List<AttributeValue> values, BiConsumer<AttributeValue, JsonBuffer> writer, JsonBuffer out) {
    out.append('[');
    for (int i = 0; i < values.size(); i++) {
      writer.accept(values.get(i), i == 0 ? out : out.append(','));
    }
    out.append(']');
  }
}
