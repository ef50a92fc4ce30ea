package dev.cellar.item;

import dev.cellar.util.Bytes;
import java.math.BigDecimal;
import java.util.Base64;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** The value of an attribute. Two are equal exactly if DynamoDB takes them to be. */
public sealed interface AttributeValue {
  AttributeType type();

  /** A string. */
  record Str(String text) implements AttributeValue {
    @Override
    public AttributeType type() {
      return AttributeType.S;
    }
  }

  /** A number, without trailing zeros. */
  record Num(BigDecimal number) implements AttributeValue {
    public Num {
      number = number.stripTrailingZeros();
    }

    @Override
    public AttributeType type() {
      return AttributeType.N;
    }
  }

  /** A binary value. */
  record Bin(Bytes bytes) implements AttributeValue {
    @Override
    public AttributeType type() {
      return AttributeType.B;
    }
  }

  /** True or false. */
  record Bool(boolean value) implements AttributeValue {
    @Override
    public AttributeType type() {
      return AttributeType.BOOL;
    }
  }

  /** Null, which is not the same as a missing attribute. */
  record Null() implements AttributeValue {
    @Override
    public AttributeType type() {
      return AttributeType.NULL;
    }
  }

  /** A list. */
  record ListValue(List<AttributeValue> elements) implements AttributeValue {
    @Override
    public AttributeType type() {
      return AttributeType.L;
    }
  }

  /** A map. */
  record MapValue(Map<String, AttributeValue> members) implements AttributeValue {
    @Override
    public AttributeType type() {
      return AttributeType.M;
    }
  }

  /** A set. Its members, of which there is at least one, are distinct and ascending. */
  record SetValue(List<AttributeValue> members) implements AttributeValue {
    /** The set of values that have one ordered type. */
    public static SetValue of(Collection<AttributeValue> values) {
      Set<AttributeValue> sorted = new TreeSet<>(AttributeValue::compare);
      sorted.addAll(values);
      return new SetValue(List.copyOf(sorted));
    }

    public boolean contains(AttributeValue value) {
      return value.type() == type().member()
          && Collections.binarySearch(members, value, AttributeValue::compare) >= 0;
    }

    @Override
    public AttributeType type() {
      return members.getFirst().type().set();
    }
  }

  /** Orders two values of one ordered type. Strings order as their UTF-8 does. */
  static int compare(AttributeValue left, AttributeValue right) {
    return switch (left) {
      case Str(var text) -> compareCodePoints(text, ((Str) right).text());
      case Num(var number) -> number.compareTo(((Num) right).number());
      case Bin(var bytes) -> bytes.compareTo(((Bin) right).bytes());
      default -> throw new IllegalArgumentException(left.type() + " has no order");
    };
  }

  /** A string, a number or a binary value as the wire spells it. */
  default String scalarText() {
    return switch (this) {
      case Str(var text) -> text;
      case Num(var number) -> number.toPlainString();
      case Bin(var bytes) -> Base64.getEncoder().encodeToString(bytes.array());
      default -> throw new IllegalStateException(type() + " is not spelled as one string");
    };
  }

  private static int compareCodePoints(String left, String right) {
    for (int at = 0; at < left.length() && at < right.length(); ) {
      int point = left.codePointAt(at);
      if (point != right.codePointAt(at)) {
        return Integer.compare(point, right.codePointAt(at));
      }
      at += Character.charCount(point);
    }
    return Integer.compare(left.length(), right.length());
  }
}
