package dev.cellar.client.internal;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import dev.cellar.client.Json;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Writes a request's JSON straight into bytes. Values are spliced in unparsed, which is safe as
 * every {@link Json} is exactly one value. A field whose value is null is left out.
 */
public final class RequestWriter {
  private byte[] bytes;
  private int length;

  public RequestWriter(int expectedBytes) {
    bytes = new byte[expectedBytes];
  }

  /** Begins an object or a list, as a field's value or as the next item. */
  public RequestWriter open(char bracket) {
    separate();
    return put(bracket);
  }

  public RequestWriter close(char bracket) {
    return put(bracket);
  }

  public RequestWriter name(String name) {
    return text(name).put(':');
  }

  public RequestWriter field(String name, @Nullable String value) {
    return value == null ? this : name(name).text(value);
  }

  public RequestWriter field(String name, @Nullable Json value) {
    return value == null ? this : name(name).value(value);
  }

  public RequestWriter field(String name, @Nullable Number value) {
    return value == null ? this : name(name).literal(value.toString());
  }

  public RequestWriter field(String name, boolean value) {
    return name(name).literal(Boolean.toString(value));
  }

  /** Writes the field only if it is true. */
  public RequestWriter flag(String name, boolean value) {
    return value ? field(name, true) : this;
  }

  public RequestWriter value(Json value) {
    separate();
    return put(PackageAccess.get().array(value));
  }

  public RequestWriter text(String text) {
    separate();
    put('"');
    reserve(text.length());
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      if (c < ' ' || c > '~' || c == '"' || c == '\\') {
        String escaped = new String(JsonStringEncoder.getInstance().quoteAsString(text));
        return put(Utf8.encode("a name or parameter", escaped)).put('"');
      }
      bytes[length + i] = (byte) c;
    }
    length += text.length();
    return put('"');
  }

  /** A number or a word of JSON, which the caller has checked. */
  public RequestWriter literal(String ascii) {
    separate();
    for (int i = 0; i < ascii.length(); i++) {
      put(ascii.charAt(i));
    }
    return this;
  }

  public Json toJson() {
    return PackageAccess.get().json(Arrays.copyOf(bytes, length));
  }

  /** No value ends with one of these marks, so any other byte ends a value. */
  private void separate() {
    byte last = length == 0 ? (byte) ':' : bytes[length - 1];
    if (last != ':' && last != '{' && last != '[') {
      put(',');
    }
  }

  private RequestWriter put(char ascii) {
    reserve(1);
    bytes[length++] = (byte) ascii;
    return this;
  }

  private RequestWriter put(byte[] more) {
    reserve(more.length);
    System.arraycopy(more, 0, bytes, length, more.length);
    length += more.length;
    return this;
  }

  private void reserve(int more) {
    if (more > bytes.length - length) {
      bytes = Arrays.copyOf(bytes, Math.max(Math.addExact(length, more), 2 * length));
    }
  }
}
