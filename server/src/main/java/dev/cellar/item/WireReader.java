package dev.cellar.item;

import static dev.cellar.item.DynamoException.invalid;
import static dev.cellar.item.DynamoException.validation;
import static java.util.stream.Collectors.joining;

import dev.cellar.item.AttributeValue.Bin;
import dev.cellar.item.AttributeValue.SetValue;
import dev.cellar.item.AttributeValue.Str;
import dev.cellar.json.JsonBuffer;
import dev.cellar.json.JsonCursor;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.JsonText;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Checks one item or value from the wire, and writes its {@link StoredForm}. */
final class WireReader {
  private static final byte[] NULL = JsonBuffer.syntax("null");

  /** Up to this many names of one map are compared with each other, and more are hashed. */
  private static final int FEW_NAMES = 24;

  private final byte[] text;
  private final JsonCursor cursor;
  private final JsonBuffer out;

  /** At most the size of what has been read. It stops the work on a huge item early. */
  private long leastSize;

  WireReader(JsonSlice json) {
    text = json.text();
    cursor = new JsonCursor(json);
    out = new JsonBuffer(Math.min(json.length(), ItemSize.MAX_BYTES));
  }

  Bytes item() {
    members(0);
    return out.toBytes();
  }

  Bytes value() {
    value(1);
    return out.toBytes();
  }

  private void members(int level) {
    expect(cursor.atObject(), "an object");
    List<JsonSlice> few = new ArrayList<>();
    Set<String> many = null;
    boolean wrapped = false;
    cursor.enter();
    while (cursor.next()) {
      cursor.passName();
      JsonSlice name = cursor.nameEscaped() ? respelled(cursor.name()) : cursor.name();
      if (name.length() == 2 && level == 0) {
        throw invalid("Empty attribute name");
      }
      if (name.length() > ItemSize.MAX_NAME_BYTES
          && ItemSize.ofString(name) > ItemSize.MAX_NAME_BYTES) {
        throw invalid("Attribute name is too large, must be less than 65536 bytes");
      }
      if (few.isEmpty()) {
        wrapped =
            level > 0
                && name.text()[name.from() + 1] == '$'
                && StoredForm.tag(name.string()) != null;
        (wrapped ? StoredForm.openTag(AttributeType.M, out) : out).append('{');
      } else {
        out.append(',');
      }
      if (many == null && few.size() == FEW_NAMES) {
        many = few.stream().map(JsonSlice::string).collect(Collectors.toCollection(HashSet::new));
      }
      if (many == null ? !addNew(few, name) : !many.add(name.string())) {
        throw invalid("Duplicate attribute name: " + JsonText.brief(name.string()));
      }
      out.append(name).append(':');
      value(level + 1);
    }
    (few.isEmpty() ? out.append('{') : out).append('}');
    if (wrapped) {
      out.append('}');
    }
  }

  private void value(int level) {
    if (level > ItemSize.MAX_LEVELS) {
      throw ItemSize.tooDeep();
    }
    count();
    if (text[cursor.offset()] == 'n') {
      throw noType();
    }
    expect(cursor.atObject(), "an object");
    boolean typed = false;
    cursor.enter();
    while (cursor.next()) {
      cursor.passName();
      AttributeType type = typeNamed(cursor.name());
      if (type == null || text[cursor.offset()] == 'n') {
        cursor.skip();
      } else if (typed) {
        throw validation(
            "Supplied AttributeValue has more than one datatypes set, must contain exactly one of the supported datatypes");
      } else {
        typed = true;
        content(type, level);
      }
    }
    if (!typed) {
      throw noType();
    }
  }

  private void content(AttributeType type, int level) {
    switch (type) {
      case S -> {
        JsonSlice string = string();
        out.append(StoredForm.hasEscapes(string) ? respelled(string) : string);
      }
      case N -> {
        JsonSlice number = string();
        if (ItemNumbers.isNormal(text, number.from() + 1, number.to() - 1)) {
          out.append(text, number.from() + 1, number.length() - 2);
        } else {
          StoredForm.write(scalar(type, number), out);
        }
      }
      case B -> StoredForm.write(scalar(type, string()), out);
      case BOOL -> out.append(truth());
      case NULL -> {
        if (!truth().isTrue()) {
          throw invalid("Null attribute value types must have the value of true");
        }
        out.append(NULL);
      }
      case M -> members(level);
      case L -> {
        expect(cursor.atArray(), "an array");
        out.append('[');
        cursor.enter();
        for (boolean first = true; cursor.next(); first = false) {
          if (!first) {
            out.append(',');
          }
          value(level + 1);
        }
        out.append(']');
      }
      case SS, NS, BS -> StoredForm.write(set(type), out);
    }
  }

  private SetValue set(AttributeType type) {
    expect(cursor.atArray(), "an array");
    List<AttributeValue> members = new ArrayList<>();
    cursor.enter();
    while (cursor.next()) {
      count();
      members.add(scalar(type.member(), string()));
    }
    if (members.isEmpty()) {
      throw invalid(
          switch (type) {
            case SS -> "An string set  may not be empty";
            case NS -> "An number set  may not be empty";
            default -> "Binary sets should not be empty";
          });
    }
    SetValue set = SetValue.of(members);
    if (set.members().size() < members.size()) {
      String listed =
          JsonText.brief(members.stream().map(AttributeValue::scalarText).collect(joining(", ")));
      throw switch (type) {
        case SS -> invalid("Input collection [" + listed + "] contains duplicates.");
        case NS -> validation("Input collection contains duplicates");
        default -> invalid("Input collection [" + listed + "]of type BS contains duplicates.");
      };
    }
    return set;
  }

  private static AttributeValue scalar(AttributeType type, JsonSlice json) {
    return switch (type) {
      case N -> ItemNumbers.parse(json.string());
      case B -> binary(json.string());
      default -> new Str(json.string());
    };
  }

  private static Bin binary(String base64) {
    if (base64.length() % 4 != 0) {
      throw DynamoException.serialization(
          "Base64 encoded length is expected a multiple of 4 bytes but found: " + base64.length());
    }
    try {
      return new Bin(Bytes.wrap(Base64.getDecoder().decode(base64)));
    } catch (IllegalArgumentException e) {
      throw DynamoException.serialization("Invalid Base64: " + e.getMessage());
    }
  }

  private JsonSlice string() {
    expect(text[cursor.offset()] == '"', "a string");
    return cursor.value();
  }

  private JsonSlice truth() {
    expect(text[cursor.offset()] == 't' || text[cursor.offset()] == 'f', "true or false");
    return cursor.value();
  }

  private void count() {
    if (++leastSize > ItemSize.MAX_BYTES) {
      throw ItemSize.tooLarge();
    }
  }

  private @Nullable AttributeType typeNamed(JsonSlice name) {
    if (name.length() != 3) {
      return AttributeType.named(name.string());
    }
    return switch (text[name.from() + 1]) {
      case 'S' -> AttributeType.S;
      case 'N' -> AttributeType.N;
      case 'B' -> AttributeType.B;
      case 'L' -> AttributeType.L;
      case 'M' -> AttributeType.M;
      default -> null;
    };
  }

  /** SDKs differ in what they escape. */
  private static JsonSlice respelled(JsonSlice string) {
    return JsonSlice.of(StoredForm.spelled(string.string()));
  }

  private static boolean addNew(List<JsonSlice> names, JsonSlice name) {
    for (JsonSlice other : names) {
      if (other.length() == name.length()
          && Arrays.equals(
              other.text(), other.from(), other.to(), name.text(), name.from(), name.to())) {
        return false;
      }
    }
    return names.add(name);
  }

  private void expect(boolean found, String what) {
    if (!found) {
      throw DynamoException.serialization(
          "Expected " + what + " but found " + JsonText.brief(cursor.value().toString()));
    }
  }

  private static DynamoException noType() {
    return validation(
        "Supplied AttributeValue is empty, must contain exactly one of the supported datatypes");
  }
}
