package dev.cellar.item;

import dev.cellar.json.JsonBuffer;
import dev.cellar.json.JsonCursor;
import dev.cellar.json.JsonSlice;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Takes stored maps and lists apart and puts them together, without decoding what they hold. */
final class Containers {
  private Containers() {}

  /** The members of an item or an unwrapped map, by their names as stored. */
  static Map<Bytes, JsonSlice> members(JsonSlice map) {
    Map<Bytes, JsonSlice> members = new LinkedHashMap<>();
    JsonCursor cursor = new JsonCursor(map);
    cursor.enter();
    while (cursor.next()) {
      cursor.passName();
      members.put(cursor.name().bytes(), cursor.value());
    }
    return members;
  }

  static List<JsonSlice> elements(JsonSlice list) {
    List<JsonSlice> elements = new ArrayList<>();
    list.forEachElement(elements::add);
    return elements;
  }

  static Bytes item(Map<Bytes, JsonSlice> members) {
    JsonBuffer out = new JsonBuffer(length(members.values()) + 16 * members.size()).append('{');
    boolean first = true;
    for (Map.Entry<Bytes, JsonSlice> member : members.entrySet()) {
      (first ? out : out.append(',')).append(member.getKey().array()).append(':');
      out.append(member.getValue());
      first = false;
    }
    return out.append('}').toBytes();
  }

  static JsonSlice map(Map<Bytes, JsonSlice> members) {
    Bytes plain = item(members);
    return JsonSlice.of(
        StoredForm.tagAt(plain.array(), 0) == null
            ? plain
            : StoredForm.openTag(AttributeType.M, new JsonBuffer(8))
                .value(plain)
                .append('}')
                .toBytes());
  }

  static JsonSlice list(List<JsonSlice> elements) {
    JsonBuffer out = new JsonBuffer(length(elements) + elements.size()).append('[');
    for (int i = 0; i < elements.size(); i++) {
      (i == 0 ? out : out.append(',')).append(elements.get(i));
    }
    return JsonSlice.of(out.append(']').toBytes());
  }

  private static int length(Collection<JsonSlice> values) {
    int length = 2;
    for (JsonSlice value : values) {
      length += value.length();
    }
    return length;
  }
}
