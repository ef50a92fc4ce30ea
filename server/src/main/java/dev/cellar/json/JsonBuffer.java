package dev.cellar.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import com.fasterxml.jackson.core.io.NumberOutput;
import dev.cellar.util.Bytes;
import dev.cellar.util.Times;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A JSON text that is put together from bytes, for the answers that have a part for each cell. The
 * caller supplies names and punctuation. {@link JsonWriter} does that by itself, at a higher cost.
 */
public final class JsonBuffer {
  private static final int LONGEST_NUMBER = 20;
  private static final byte[] NULL = syntax("null");

  /** A stored body, and where it goes in the text around it. */
  private record Splice(int offset, Bytes body) {}

  private final List<Splice> splices = new ArrayList<>();
  private byte[] text;
  private int length;
  private int splicedLength;
  private long lastSecond;
  private byte[] lastTime = Bytes.EMPTY.array();

  /** {@code expected} is a guess at the length without stored bodies. */
  public JsonBuffer(int expected) {
    text = new byte[expected];
  }

  /** Names and punctuation as a constant for {@link #append}. Single quotes stand for double. */
  public static byte[] syntax(String text) {
    return text.replace('\'', '"').getBytes(UTF_8);
  }

  public JsonBuffer append(char punctuation) {
    reserve(1);
    text[length++] = (byte) punctuation;
    return this;
  }

  public JsonBuffer append(byte[] bytes) {
    return append(bytes, 0, bytes.length);
  }

  /** A value or a name as it stands in its text. */
  public JsonBuffer append(JsonSlice json) {
    return append(json.text(), json.from(), json.length());
  }

  public JsonBuffer append(byte[] bytes, int from, int count) {
    reserve(count);
    System.arraycopy(bytes, from, text, length, count);
    length += count;
    return this;
  }

  public JsonBuffer number(long value) {
    reserve(LONGEST_NUMBER);
    length = NumberOutput.outputLong(value, text, length);
    return this;
  }

  public JsonBuffer string(@Nullable String value) {
    return value == null ? append(NULL) : string(Bytes.utf8(value));
  }

  /** A string from its UTF-8. */
  public JsonBuffer string(Bytes value) {
    byte[] bytes = value.array();
    for (byte next : bytes) {
      if (next < ' ' || next == '"' || next == '\\') {
        return quoted(JsonStringEncoder.getInstance().quoteAsUTF8(value.text()));
      }
    }
    return quoted(bytes);
  }

  /** A time as a string in RFC 3339. */
  public JsonBuffer time(long micros) {
    long within = Math.floorMod(micros, 1_000_000);
    // The cells of a page were mostly written within a few seconds.
    if (lastTime.length == 0 || micros - within != lastSecond) {
      lastSecond = micros - within;
      lastTime = Times.ascii(lastSecond);
    }
    quoted(lastTime);
    Times.addMicros(text, length - 1, (int) within);
    return this;
  }

  /** A value that is known to be valid JSON. It is copied only once, by {@link #toBytes}. */
  public JsonBuffer value(Bytes json) {
    splices.add(new Splice(length, json));
    splicedLength = Math.addExact(splicedLength, json.length());
    return this;
  }

  public Bytes toBytes() {
    byte[] whole = new byte[length + splicedLength];
    int from = 0;
    int to = 0;
    for (Splice splice : splices) {
      System.arraycopy(text, from, whole, to, splice.offset - from);
      to += splice.offset - from;
      from = splice.offset;
      System.arraycopy(splice.body.array(), 0, whole, to, splice.body.length());
      to += splice.body.length();
    }
    System.arraycopy(text, from, whole, to, length - from);
    return Bytes.wrap(whole);
  }

  private JsonBuffer quoted(byte[] escaped) {
    reserve(escaped.length + 2);
    text[length] = '"';
    System.arraycopy(escaped, 0, text, length + 1, escaped.length);
    length += escaped.length + 2;
    text[length - 1] = '"';
    return this;
  }

  private void reserve(int more) {
    if (more > text.length - length) {
      text = Arrays.copyOf(text, Math.max(length + more, 2 * text.length));
    }
  }
}
