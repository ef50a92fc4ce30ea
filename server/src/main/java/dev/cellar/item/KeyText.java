package dev.cellar.item;

import dev.cellar.item.AttributeValue.Bin;
import dev.cellar.item.AttributeValue.Num;
import dev.cellar.item.AttributeValue.Str;
import dev.cellar.json.SortKeys;
import dev.cellar.util.Bytes;
import dev.cellar.util.Sha256;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Base64;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/**
 * Key values as the row and the column of a cell, which are text. Stored data depends on it.
 *
 * <p>Columns order as their values do. Rows need no order, so a number there is as users write it.
 */
public final class KeyText {
  public static final int MAX_PARTITION_KEY_BYTES = 2048;
  public static final int MAX_SORT_KEY_BYTES = 1024;

  /** The column of an item that has no sort key. */
  public static final Bytes NO_SORT_KEY = Bytes.utf8("BASE");

  /** A longer row is a prefix and a hash. That is longer too, so the two kinds never meet. */
  private static final int MAX_WHOLE_ROW_BYTES = 1000;

  private static final int PREFIX_BYTES = 960;

  private static final String BASE64 =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

  /** The same characters in their order. */
  private static final String SORTED_BASE64 =
      "-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz";

  private KeyText() {}

  /** The row for a partition key. */
  public static Bytes row(AttributeValue value) {
    Bytes whole = value instanceof Num ? Bytes.utf8(value.scalarText()) : column(value);
    if (whole.length() <= MAX_WHOLE_ROW_BYTES) {
      return whole;
    }
    int cut = PREFIX_BYTES;
    while ((whole.array()[cut] & 0xc0) == 0x80) {
      cut--;
    }
    String hash = HexFormat.of().formatHex(Sha256.newDigest().digest(whole.array()));
    return SortKeys.join(whole.prefix(cut), Bytes.utf8(hash));
  }

  /** The partition key of a row, or null if it was too long, so that only the item has it. */
  public static @Nullable AttributeValue fromRow(AttributeType type, Bytes row) {
    if (row.length() > MAX_WHOLE_ROW_BYTES) {
      return null;
    }
    return type == AttributeType.N ? new Num(new BigDecimal(row.text())) : fromColumn(type, row);
  }

  /** The column for a sort key. */
  public static Bytes column(AttributeValue value) {
    return switch (value) {
      case Str(var text) -> Bytes.wrap(SortKeys.utf8(text));
      case Num(var number) -> Bytes.utf8(sortable(number));
      case Bin(var bytes) ->
          Bytes.utf8(
              translate(
                  Base64.getUrlEncoder().withoutPadding().encodeToString(bytes.array()),
                  BASE64,
                  SORTED_BASE64));
      default -> throw new IllegalArgumentException("no key is of type " + value.type());
    };
  }

  public static AttributeValue fromColumn(AttributeType type, Bytes column) {
    return switch (type) {
      case S -> new Str(column.text());
      case N -> new Num(number(column.text()));
      case B ->
          new Bin(
              Bytes.wrap(
                  Base64.getUrlDecoder().decode(translate(column.text(), SORTED_BASE64, BASE64))));
      default -> throw new IllegalArgumentException("no key is of type " + type);
    };
  }

  /**
   * The values that begin with a string or a binary value have the columns from its own up to this
   * one, which is excluded and need not be UTF-8. It is null if they have no end.
   */
  public static @Nullable Bytes columnAfterPrefix(AttributeValue prefix) {
    Bytes start = prefix instanceof Bin(var bytes) ? bytes : column(prefix);
    for (byte next : start.array()) {
      if (next != (byte) 0xff) {
        Bytes end = SortKeys.above(start);
        return prefix instanceof Bin ? column(new Bin(end)) : end;
      }
    }
    return null;
  }

  /** N, O or P for the sign, then the exponent and the digits, which a negative number inverts. */
  private static String sortable(BigDecimal number) {
    if (number.signum() == 0) {
      return "O";
    }
    int exponent = ItemNumbers.exponent(number) - ItemNumbers.MIN_EXPONENT;
    String digits = Integer.toString(1000 + exponent).substring(1) + number.unscaledValue().abs();
    return number.signum() > 0 ? "P" + digits : "N" + inverted(digits) + "~";
  }

  private static BigDecimal number(String text) {
    if (text.equals("O")) {
      return BigDecimal.ZERO;
    }
    boolean negative = text.startsWith("N");
    String digits = negative ? inverted(text.substring(1, text.length() - 1)) : text.substring(1);
    int exponent = Integer.parseInt(digits, 0, 3, 10) + ItemNumbers.MIN_EXPONENT;
    BigDecimal size =
        new BigDecimal(new BigInteger(digits.substring(3)), digits.length() - 4 - exponent);
    return negative ? size.negate() : size;
  }

  private static String inverted(String digits) {
    return translate(digits, "0123456789", "9876543210");
  }

  private static String translate(String text, String from, String to) {
    char[] characters = text.toCharArray();
    for (int i = 0; i < characters.length; i++) {
      characters[i] = to.charAt(from.indexOf(characters[i]));
    }
    return new String(characters);
  }
}
