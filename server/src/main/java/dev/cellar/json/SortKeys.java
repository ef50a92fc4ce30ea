package dev.cellar.json;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.cellar.util.Bytes;
import dev.cellar.util.Sha256;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.Arrays;

/**
 * Turns JSON values into bytes that sort as the values do. No encoding is a prefix of another, so
 * they can be joined. Stored data depends on them.
 */
public final class SortKeys {
  /** Kinds of value in their order, with the byte that their encodings start with. */
  public enum Kind {
    MISSING(0),
    NULL(1),
    BOOLEAN(2),
    NUMBER(3),
    STRING(4),
    OBJECT(5),
    ARRAY(6);

    private final byte tag;

    Kind(int tag) {
      this.tag = (byte) tag;
    }

    public boolean includes(Bytes value) {
      return value.array()[0] == tag;
    }

    /** Stands for this kind in a set of kinds. */
    public long bit() {
      return 1L << tag;
    }

    /** The {@link #bit} of the kind that a key, or the start of one, belongs to. */
    public static long bitOf(Bytes key) {
      return 1L << key.array()[0];
    }
  }

  public static final Bytes MISSING = tagged(Kind.MISSING);

  private SortKeys() {}

  public static Bytes of(JsonSlice value) {
    return switch (value.kind()) {
      case NULL -> tagged(Kind.NULL);
      case BOOLEAN -> tagged(Kind.BOOLEAN, (byte) (value.isTrue() ? 1 : 0));
      case NUMBER -> number(value);
      case STRING ->
          JsonCursor.quoteOrBackslash(value.text(), value.from() + 1) == value.to() - 1
              ? string(value.text(), value.from() + 1, value.to() - 1)
              : string(value.string());
      case OBJECT, ARRAY, MISSING -> JsonText.read(value.bytes(), SortKeys::read);
    };
  }

  /** What {@link #of} counts for in a {@link WorkLimit}. A container hashes each value in it. */
  public static long cost(JsonSlice value) {
    Kind kind = value.kind();
    return kind == Kind.OBJECT || kind == Kind.ARRAY
        ? 1024 + 64L * value.length()
        : 32 + 2L * value.length();
  }

  /** Consumes the value at the parser's token. */
  public static Bytes read(JsonParser parser) throws IOException {
    return switch (parser.currentToken()) {
      case VALUE_NULL -> tagged(Kind.NULL);
      case VALUE_FALSE -> tagged(Kind.BOOLEAN, (byte) 0);
      case VALUE_TRUE -> tagged(Kind.BOOLEAN, (byte) 1);
      case VALUE_NUMBER_INT, VALUE_NUMBER_FLOAT ->
          number(JsonSlice.of(Bytes.utf8(parser.getText())));
      case VALUE_STRING -> string(parser.getText());
      case START_OBJECT -> object(parser);
      case START_ARRAY -> array(parser);
      default -> throw new IllegalStateException("no value starts at " + parser.currentToken());
    };
  }

  /** The least byte string above all that start with this one, which has a byte below 0xff. */
  public static Bytes above(Bytes prefix) {
    int length = prefix.length();
    while (prefix.array()[length - 1] == (byte) 0xff) {
      length--;
    }
    byte[] next = Arrays.copyOf(prefix.array(), length);
    next[length - 1]++;
    return Bytes.wrap(next);
  }

  public static Bytes join(Bytes head, Bytes tail) {
    return Bytes.wrap(
        ByteBuffer.allocate(head.length() + tail.length())
            .put(head.array())
            .put(tail.array())
            .array());
  }

  /** The UTF-8 of the string that a key stands for. */
  public static Bytes textOf(Bytes key) {
    byte[] utf8 = new byte[key.length() - 2];
    for (int i = 0; i < utf8.length; i++) {
      utf8[i] = (byte) (key.array()[i + 1] - 1);
    }
    return Bytes.wrap(utf8);
  }

  private static Bytes tagged(Kind kind, byte... rest) {
    return Bytes.wrap(ByteBuffer.allocate(1 + rest.length).put(kind.tag).put(rest).array());
  }

  private static Bytes number(JsonSlice value) {
    return Bytes.wrap(Decimals.sortable(Kind.NUMBER.tag, value));
  }

  private static Bytes string(String text) {
    byte[] utf8 = utf8(text);
    return string(utf8, 0, utf8.length);
  }

  /** UTF-8 with each byte raised by one, which frees 0 to end it. */
  private static Bytes string(byte[] utf8, int from, int to) {
    byte[] key = new byte[to - from + 2];
    key[0] = Kind.STRING.tag;
    for (int i = 0; i < to - from; i++) {
      key[i + 1] = (byte) (utf8[from + i] + 1);
    }
    return Bytes.wrap(key);
  }

  /**
   * The JDK's encoder would turn every unpaired surrogate, which JSON can escape, into the same
   * question mark.
   */
  public static byte[] utf8(String text) {
    int most = 0;
    for (int at = 0; at < text.length(); at++) {
      most += text.charAt(at) < 0x80 ? 1 : 3;
    }
    byte[] out = new byte[most];
    int length = 0;
    for (int at = 0; at < text.length(); ) {
      int point = text.codePointAt(at);
      at += Character.charCount(point);
      int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
      out[length++] = (byte) (more == 0 ? point : (0xff80 >> more) | (point >> (6 * more)));
      for (int shift = 6 * (more - 1); shift >= 0; shift -= 6) {
        out[length++] = (byte) (0x80 | ((point >> shift) & 0x3f));
      }
    }
    return length == most ? out : Arrays.copyOf(out, length);
  }

  /** Objects can only be equal or not. Adding the members' digests disregards their order. */
  private static Bytes object(JsonParser parser) throws IOException {
    BigInteger sum = BigInteger.ZERO;
    MessageDigest digest = Sha256.newDigest();
    while (parser.nextToken() == JsonToken.FIELD_NAME) {
      digest.update(string(parser.currentName()).array());
      parser.nextToken();
      sum = sum.add(new BigInteger(1, digest.digest(read(parser).array())));
    }
    return tagged(Kind.OBJECT, digest.digest(sum.toByteArray()));
  }

  private static Bytes array(JsonParser parser) throws IOException {
    MessageDigest digest = Sha256.newDigest();
    while (parser.nextToken() != JsonToken.END_ARRAY) {
      digest.update(read(parser).array());
    }
    return tagged(Kind.ARRAY, digest.digest());
  }
}
