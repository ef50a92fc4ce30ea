package dev.cellar.client.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonParser;
import dev.cellar.api.JsonContainer;
import dev.cellar.api.JsonScanner;
import dev.cellar.api.JsonSyntax;
import dev.cellar.api.Limits;
import dev.cellar.client.Json;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A cursor that reads a reply in one pass. Bodies, which the node has checked, are cut out as bytes
 * and never parsed. Each is a copy, so that a cell which the caller keeps does not keep its whole
 * page.
 */
public final class ReplyParser {
  /** A reply wraps its bodies in a few levels of its own. */
  private static final int MAX_DEPTH = Limits.MAX_DEPTH + 16;

  /** Names that were met lately, by a hash. Threads may race, as any entry is only a guess. */
  private static final @Nullable Name[] NAMES = new Name[256];

  private static final String TIME = "\"2030-01-31T12:00:00.000000Z\"";

  /** A field's name, and its bytes from the opening quote to the colon. */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared, and the bytes never change.
  private record Name(String text, byte[] written) {}

  /** Reads the value at the cursor, and leaves the cursor just past it. */
  public interface Reader<T> {
    T read(ReplyParser reply) throws IOException;
  }

  private final byte[] source;
  private int at;

  /** Whether the cursor is before a value, and not after one. */
  private boolean beforeValue = true;

  /** Where the last time began, or -1, and its whole seconds. */
  private int second = -1;

  private long epochSecond;

  private ReplyParser(byte[] source) {
    this.source = source;
  }

  public static <T> T read(byte[] source, Reader<T> reader) {
    try {
      return reader.read(new ReplyParser(source));
    } catch (IOException e) {
      throw new UncheckedIOException(e.getMessage(), e);
    }
  }

  /** Moves to the value of the object's next field and names it, or gives null at the end. */
  public @Nullable String nextField() throws IOException {
    if (!more('{', '}')) {
      return null;
    }
    // A page has the same few names in each cell, so they are kept and not read again.
    int from = at;
    int slot = from + 3 < source.length ? slot(from) : 0;
    Name known = NAMES[slot];
    if (known != null && comesNext(known.written)) {
      at += known.written.length;
      return known.text;
    }
    expect('"');
    int quote = at - 1;
    at = checked(JsonScanner.stringEnd(source, quote));
    String name = string(quote, at);
    expect(':');
    if (at - from <= 32) {
      NAMES[slot] = new Name(name, Arrays.copyOfRange(source, from, at));
    }
    return name;
  }

  public <T> List<T> list(Reader<T> item) throws IOException {
    List<T> items = new ArrayList<>();
    while (more('[', ']')) {
      items.add(item.read(this));
    }
    return items;
  }

  /** The value's bytes. Nodes add no whitespace, so any around it is part of the stored body. */
  public Json raw() throws IOException {
    int from = at;
    int first = JsonScanner.skipSpace(source, from);
    if (first < source.length && (source[first] == '{' || source[first] == '[')) {
      at = checked(JsonContainer.at(source, first).end());
      beforeValue = false;
    } else {
      skip();
    }
    at = JsonScanner.skipSpace(source, at);
    return PackageAccess.get().json(Arrays.copyOfRange(source, from, at));
  }

  /** Passes the value, and gives the index of its first byte. */
  public int skip() throws IOException {
    int from = JsonScanner.skipSpace(source, at);
    at = checked(JsonScanner.valueEnd(source, from, MAX_DEPTH));
    beforeValue = false;
    return from;
  }

  public String text() throws IOException {
    String text = textOrNull();
    if (text == null) {
      throw malformed();
    }
    return text;
  }

  /** A string's content, another scalar as it is written, or null for JSON's null. */
  public @Nullable String textOrNull() throws IOException {
    int from = skip();
    if (source[from] == '{' || source[from] == '[') {
      throw malformed();
    } else if (source[from] != '"') {
      return source[from] == 'n' ? null : new String(source, from, at - from, ISO_8859_1);
    }
    return string(from, at);
  }

  /** A whole number that is not negative. */
  public long number() throws IOException {
    int from = skip();
    return digits(from, at);
  }

  /** A time as nodes write it. Each cell has one, and {@code Instant.parse} is slow. */
  public Instant time() throws IOException {
    expect('"');
    int from = at;
    at += TIME.length() - 1;
    beforeValue = false;
    if (at > source.length || source[at - 2] != 'Z' || source[at - 1] != '"') {
      throw malformed();
    }
    // The cells of a page were mostly written within a few seconds.
    if (second < 0 || !Arrays.equals(source, second, second + 20, source, from, from + 20)) {
      epochSecond =
          LocalDateTime.of(
                  (int) digits(from, from + 4),
                  (int) digits(from + 5, from + 7),
                  (int) digits(from + 8, from + 10),
                  (int) digits(from + 11, from + 13),
                  (int) digits(from + 14, from + 16),
                  (int) digits(from + 17, from + 19))
              .toEpochSecond(ZoneOffset.UTC);
      second = from;
    }
    return Instant.ofEpochSecond(epochSecond, digits(from + 20, from + 26) * 1000);
  }

  public boolean flag() throws IOException {
    byte first = source[skip()];
    if (first != 't' && first != 'f') {
      throw malformed();
    }
    return first == 't';
  }

  private long digits(int from, int to) throws IOException {
    long value = 0;
    for (int i = from; i < to; i++) {
      int digit = source[i] - '0';
      if (digit < 0 || digit > 9) {
        throw malformed();
      }
      value = value * 10 + digit;
    }
    // Nineteen digits overflow at most into the sign.
    if (to - from > 19 || value < 0) {
      throw malformed();
    }
    return value;
  }

  /** Passes the punctuation before the next item of an object or a list, if there is an item. */
  private boolean more(char opener, char closer) throws IOException {
    boolean first = beforeValue;
    if (first) {
      expect(opener);
    }
    int next = JsonScanner.skipSpace(source, at);
    beforeValue = next == source.length || source[next] != closer;
    if (!beforeValue) {
      at = next + 1;
    } else if (!first) {
      expect(',');
    }
    return beforeValue;
  }

  private void expect(char mark) throws IOException {
    at = JsonScanner.skipSpace(source, at);
    if (at == source.length || source[at] != mark) {
      throw malformed();
    }
    at++;
  }

  private int slot(int quote) {
    return (source[quote + 1] * 41 + source[quote + 2] * 7 + source[quote + 3])
        & (NAMES.length - 1);
  }

  private boolean comesNext(byte[] bytes) {
    return bytes.length <= source.length - at
        && Arrays.equals(source, at, at + bytes.length, bytes, 0, bytes.length);
  }

  /** The content of a checked string, given with its quotes. */
  private String string(int from, int to) {
    String text = new String(source, from + 1, to - from - 2, UTF_8);
    return text.indexOf('\\') < 0
        ? text
        : JsonSyntax.read(Arrays.copyOfRange(source, from, to), JsonParser::getText);
  }

  private int checked(int end) throws IOException {
    if (end == JsonScanner.INVALID) {
      throw malformed();
    }
    return end;
  }

  private IOException malformed() {
    return new IOException("it is not the JSON that was expected, near byte " + at);
  }
}
