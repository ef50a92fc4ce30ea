package dev.cellar.json;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.cellar.util.Bytes;
import dev.cellar.util.Sha256;
import java.io.ByteArrayOutputStream;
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
  }

  public static final Bytes MISSING = tagged(Kind.MISSING);

  private SortKeys() {}

  /** Consumes the value at the parser's token. */
  public static Bytes read(JsonParser parser) throws IOException {
    return switch (parser.currentToken()) {
      case VALUE_NULL -> tagged(Kind.NULL);
      case VALUE_FALSE -> tagged(Kind.BOOLEAN, (byte) 0);
      case VALUE_TRUE -> tagged(Kind.BOOLEAN, (byte) 1);
      case VALUE_NUMBER_INT, VALUE_NUMBER_FLOAT ->
          tagged(Kind.NUMBER, Decimals.sortable(parser.getText()));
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

  private static Bytes tagged(Kind kind, byte... rest) {
    return Bytes.wrap(ByteBuffer.allocate(1 + rest.length).put(kind.tag).put(rest).array());
  }

  /**
   * UTF-8 with each byte raised by one, which frees 0 to end it. The JDK's encoder would turn every
   * unpaired surrogate, which JSON can escape, into the same question mark.
   */
  private static Bytes string(String text) {
    ByteArrayOutputStream out = new ByteArrayOutputStream(text.length() + 2);
    out.write(Kind.STRING.tag);
    for (int at = 0; at < text.length(); ) {
      int point = text.codePointAt(at);
      at += Character.charCount(point);
      int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
      out.write(1 + (more == 0 ? point : (0xff80 >> more) | (point >> (6 * more))));
      for (int shift = 6 * (more - 1); shift >= 0; shift -= 6) {
        out.write(1 + (0x80 | ((point >> shift) & 0x3f)));
      }
    }
    out.write(0);
    return Bytes.wrap(out.toByteArray());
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
