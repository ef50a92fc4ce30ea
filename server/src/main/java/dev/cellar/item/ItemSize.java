package dev.cellar.item;

import static dev.cellar.item.DynamoException.validation;

import dev.cellar.item.AttributeValue.ListValue;
import dev.cellar.item.AttributeValue.MapValue;
import dev.cellar.json.JsonCursor;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.SortKeys;
import dev.cellar.util.Bytes;
import java.util.Collection;
import java.util.List;

/** The size of an item as DynamoDB counts it, for its limits and for consumed capacity. */
public final class ItemSize {
  public static final int MAX_BYTES = 400 << 10;

  /** How deep values may nest. That of an attribute is at level 1. */
  public static final int MAX_LEVELS = 32;

  static final int MAX_NAME_BYTES = 65_535;

  private static final int CONTAINER_BYTES = 3;

  private ItemSize() {}

  public static int of(Bytes stored) {
    return of(JsonSlice.of(stored));
  }

  /** The size of a stored item. */
  public static int of(JsonSlice stored) {
    return members(stored.text(), new JsonCursor(stored), 0);
  }

  /** The size of one stored value, without a name. */
  public static int ofValue(JsonSlice stored) {
    return value(stored.text(), new JsonCursor(stored));
  }

  /** No item counts for more than twice its stored bytes, so most need no counting. */
  public static boolean fits(Bytes stored) {
    return stored.length() <= MAX_BYTES / 2 || of(stored) <= MAX_BYTES;
  }

  /** Returns the stored item if it is within the limit. */
  public static Bytes check(Bytes stored) {
    if (!fits(stored)) {
      throw tooLarge();
    }
    return stored;
  }

  /** How many levels a value has, with its own. */
  public static int levels(AttributeValue value) {
    Collection<AttributeValue> inner =
        switch (value) {
          case ListValue(var elements) -> elements;
          case MapValue(var members) -> members.values();
          default -> List.of();
        };
    int deepest = 0;
    for (AttributeValue part : inner) {
      deepest = Math.max(deepest, levels(part));
    }
    return 1 + deepest;
  }

  public static DynamoException tooDeep() {
    return validation(
        "Nesting Levels have exceeded supported limits: Attributes in the item have nested levels beyond supported limit");
  }

  static DynamoException tooLarge() {
    return validation("Item size has exceeded the maximum allowed size");
  }

  /** The bytes of a JSON string's characters in UTF-8. */
  static int ofString(JsonSlice json) {
    return StoredForm.hasEscapes(json) ? SortKeys.utf8(json.string()).length : json.length() - 2;
  }

  private static int members(byte[] text, JsonCursor cursor, int bytesForEach) {
    int size = 0;
    cursor.enter();
    while (cursor.next()) {
      cursor.passName();
      size += bytesForEach + ofString(cursor.name()) + value(text, cursor);
    }
    return size;
  }

  private static int value(byte[] text, JsonCursor cursor) {
    AttributeType type = StoredForm.typeAt(text, cursor.offset());
    boolean tagged = StoredForm.tagAt(text, cursor.offset()) != null;
    if (tagged) {
      StoredForm.enterTag(cursor);
    }
    int size = type == AttributeType.M || type == AttributeType.L ? CONTAINER_BYTES : 0;
    switch (type) {
      case S, N, B, BOOL, NULL -> size += scalar(type, cursor.value());
      case M -> size += members(text, cursor, 1);
      case L, SS, NS, BS -> {
        cursor.enter();
        while (cursor.next()) {
          size +=
              type == AttributeType.L
                  ? 1 + value(text, cursor)
                  : scalar(type.member(), cursor.value());
        }
      }
    }
    if (tagged) {
      cursor.next();
    }
    return size;
  }

  private static int scalar(AttributeType type, JsonSlice json) {
    return switch (type) {
      case S -> ofString(json);
      case N -> number(json.text(), json.from(), json.to());
      case B -> {
        int end = json.to() - 1;
        while (json.text()[end - 1] == '=') {
          end--;
        }
        yield (end - json.from() - 1) * 3 / 4;
      }
      default -> 1;
    };
  }

  /** A byte for each pair of digits, counted from the point, one more, and one for a minus sign. */
  private static int number(byte[] text, int from, int to) {
    int point = to;
    int first = -1;
    int last = -1;
    for (int i = from; i < to; i++) {
      if (text[i] == '.') {
        point = i;
      } else if (text[i] > '0') {
        first = first < 0 ? i : first;
        last = i;
      }
    }
    return first < 0 ? 1 : pair(first, point) - pair(last, point) + (text[from] == '-' ? 3 : 2);
  }

  private static int pair(int digit, int point) {
    return Math.floorDiv(digit < point ? point - digit - 1 : point - digit, 2);
  }
}
