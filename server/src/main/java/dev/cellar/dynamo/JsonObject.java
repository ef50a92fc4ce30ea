package dev.cellar.dynamo;

import dev.cellar.item.WireForm;
import dev.cellar.json.JsonBuffer;
import dev.cellar.json.JsonSlice;
import dev.cellar.util.Bytes;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An object of an answer, put together from JSON that is ready. */
final class JsonObject {
  private final JsonBuffer out;
  private boolean empty = true;

  JsonObject() {
    this(64);
  }

  /** {@code expected} is a guess at the length of the items that it will have. */
  JsonObject(int expected) {
    out = new JsonBuffer(expected).append('{');
  }

  /** An array of values that are JSON. */
  static Bytes array(List<Bytes> elements) {
    JsonBuffer out = new JsonBuffer(elements.size() + 2).append('[');
    for (int i = 0; i < elements.size(); i++) {
      (i == 0 ? out : out.append(',')).value(elements.get(i));
    }
    return out.append(']').toBytes();
  }

  /** Null adds nothing, here and below. */
  JsonObject json(String name, @Nullable Bytes json) {
    if (json != null) {
      member(name).value(json);
    }
    return this;
  }

  JsonObject string(String name, @Nullable String text) {
    if (text != null) {
      member(name).string(text);
    }
    return this;
  }

  /** Adds a stored item in the wire's form. */
  JsonObject item(String name, @Nullable Bytes stored) {
    if (stored != null) {
      WireForm.appendItem(JsonSlice.of(stored), member(name));
    }
    return this;
  }

  /** Starts a member, whose value the caller appends. */
  JsonBuffer member(String name) {
    JsonBuffer next = empty ? out : out.append(',');
    empty = false;
    return next.string(name).append(':');
  }

  /** Ends it. */
  Bytes toBytes() {
    return out.append('}').toBytes();
  }
}
