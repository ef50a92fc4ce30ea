package dev.cellar.cli.transfer.mirror;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.github.shyiko.mysql.binlog.event.deserialization.AbstractRowsEventDataDeserializer;
import dev.cellar.cli.transfer.importing.SourceDatabase;
import dev.cellar.cli.transfer.importing.SourceTable.Column;
import dev.cellar.cli.transfer.importing.SqlType;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A column of a key. It turns a logged value into the text that a read of the row would give, and
 * that text into SQL. Both give null for what cannot be a value of the column.
 */
final class KeyColumn {
  private static final Pattern LABEL = Pattern.compile("'((?:[^']|'')*+)'");
  private static final Pattern NUMBER = Pattern.compile("-?[0-9]{1,65}(\\.[0-9]{1,38})?");
  private static final Pattern REAL = Pattern.compile("-?[0-9]+\\.[0-9]+(E-?[0-9]{1,3})?");
  private static final Pattern TIME =
      Pattern.compile(
          "\\d{4}-\\d\\d-\\d\\d|(\\d{4}-\\d\\d-\\d\\d[ T]|-?\\d?)\\d\\d:\\d\\d:\\d\\d(\\.\\d{1,6})?Z?");
  private static final HexFormat HEX = HexFormat.of();

  private final Column column;
  private final String charset;
  private final List<String> labels;

  KeyColumn(Column column) {
    this.column = column;
    charset = column.charset();
    labels =
        LABEL
            .matcher(column.type() == SqlType.CHOICE ? column.declared() : "")
            .results()
            .map(label -> label.group(1).replace("''", "'"))
            .toList();
  }

  Column column() {
    return column;
  }

  /** The server lists a label's rare characters as escapes or question marks. */
  boolean usable() {
    return column.type() != SqlType.OPAQUE
        && column.type() != SqlType.JSON
        && labels.stream().noneMatch(label -> label.contains("?") || label.contains("\\"));
  }

  /** SQL that compares with the column as {@code ORDER BY} does. */
  @Nullable String literal(String text) {
    return switch (column.type()) {
      case EXACT_NUMBER, YEAR, BITS -> NUMBER.matcher(text).matches() ? text : null;
      case FLOAT, DOUBLE -> REAL.matcher(text).matches() ? real(text) : null;
      case LOCAL_TIME, DATETIME, TIMESTAMP ->
          TIME.matcher(text).matches() ? "'" + text.replace('T', ' ').replace("Z", "") + "'" : null;
      case ADDRESS -> text.matches("[-0-9a-f:.]+") ? "'" + text + "'" : null;
      case BINARY -> text.length() % 2 == 0 && text.matches("[0-9a-f]*") ? "x'" + text + "'" : null;
      case TEXT ->
          "CONVERT(_utf8mb4 x'%s' USING %s) COLLATE %s"
              .formatted(HEX.formatHex(text.getBytes(UTF_8)), charset, column.collation());
      case CHOICE -> choiceNumber(text);
      case JSON, OPAQUE -> null;
    };
  }

  /** The server converts what only it knows the rules for. */
  @Nullable String text(RowImages.Value value, SourceDatabase server) {
    byte[] bytes = value.bytes();
    SqlType type = column.type();
    return switch (value.type()) {
      case RowImages.TINY, RowImages.SHORT, RowImages.INT24, RowImages.LONG, RowImages.LONGLONG -> {
        long number = littleEndian(bytes);
        int spare = 64 - 8 * bytes.length;
        yield column.declared().contains("unsigned")
            ? Long.toUnsignedString(number)
            : Long.toString(number << spare >> spare);
      }
      case RowImages.DECIMAL ->
          AbstractRowsEventDataDeserializer.asBigDecimal(
                  value.meta() & 0xFF, value.meta() >> 8, bytes.clone())
              .setScale(value.meta() >> 8)
              .toPlainString();
      case RowImages.FLOAT -> Float.toString(Float.intBitsToFloat((int) littleEndian(bytes)));
      case RowImages.DOUBLE -> Double.toString(Double.longBitsToDouble(littleEndian(bytes)));
      case RowImages.BIT -> new BigInteger(1, bytes).toString();
      case RowImages.YEAR -> bytes[0] == 0 ? "0" : Long.toString(1900 + littleEndian(bytes));
      case RowImages.DATE -> {
        long date = littleEndian(bytes);
        yield date(date >> 9, date >> 5 & 15, date & 31);
      }
      case RowImages.TIME, RowImages.DATETIME, RowImages.TIMESTAMP -> time(value);
      case RowImages.ENUM, RowImages.SET -> choiceText(littleEndian(bytes));
      case RowImages.CHAR, RowImages.VARCHAR, RowImages.BLOB -> {
        // The log drops the padding of a fixed width.
        byte[] padded = value.type() == RowImages.CHAR ? Arrays.copyOf(bytes, value.meta()) : bytes;
        yield switch (type) {
          case BINARY -> HEX.formatHex(padded);
          case ADDRESS -> address(padded, server);
          case TEXT -> characters(bytes, server);
          default -> null;
        };
      }
      default -> null;
    };
  }

  private @Nullable String real(String text) {
    double value =
        column.type() == SqlType.FLOAT ? Float.parseFloat(text) : Double.parseDouble(text);
    String digits = Double.toString(value);
    return Double.isInfinite(value) ? null : digits.contains("E") ? digits : digits + "E0";
  }

  private @Nullable String choiceNumber(String text) {
    if (column.declared().startsWith("enum")) {
      return labels.contains(text) || text.isEmpty() ? "" + (labels.indexOf(text) + 1) : null;
    }
    long bits = 0;
    for (String member : text.isEmpty() ? new String[0] : text.split(",", -1)) {
      if (!labels.contains(member)) {
        return null;
      }
      bits |= 1L << labels.indexOf(member);
    }
    return Long.toUnsignedString(bits);
  }

  private @Nullable String choiceText(long number) {
    if (column.declared().startsWith("enum")) {
      return number == 0
          ? ""
          : number > 0 && number <= labels.size() ? labels.get((int) number - 1) : null;
    }
    return IntStream.range(0, labels.size())
        .filter(bit -> (number >> bit & 1) != 0)
        .mapToObj(labels::get)
        .collect(joining(","));
  }

  private @Nullable String address(byte[] bytes, SourceDatabase server) {
    if (bytes.length != (column.declared().equals("inet4") ? 4 : 16)) {
      return null;
    }
    if (column.declared().equals("uuid")) {
      ByteBuffer halves = ByteBuffer.wrap(bytes);
      return new UUID(halves.getLong(), halves.getLong()).toString();
    }
    return server.value(
        "SELECT CAST(CAST(x'%s' AS %s) AS CHAR)"
            .formatted(HEX.formatHex(bytes), column.declared()));
  }

  private @Nullable String characters(byte[] bytes, SourceDatabase server) {
    String text = new String(bytes, UTF_8);
    boolean ascii = text.chars().allMatch(c -> c < 0x7F);
    if (charset.startsWith("utf8") || (ascii && !charset.matches("utf.*|ucs2|swe7"))) {
      return Arrays.equals(text.getBytes(UTF_8), bytes) ? text : null;
    }
    String hex = HEX.formatHex(bytes);
    String unicode = "CONVERT(CONVERT(x'%s' USING %s) USING utf8mb4)".formatted(hex, charset);
    List<String> row =
        server
            .rows("SELECT %s, HEX(CONVERT(%s USING %s))".formatted(unicode, unicode, charset))
            .getFirst();
    return row.get(1).equalsIgnoreCase(hex) ? row.getFirst() : null;
  }

  /** Each is one big-endian number, whose last bytes hold two digits of the fraction each. */
  private static String time(RowImages.Value value) {
    int fractionBytes = (value.meta() + 1) / 2;
    BigInteger stored = new BigInteger(1, value.bytes());
    if (value.type() != RowImages.TIMESTAMP) {
      stored = stored.subtract(BigInteger.ONE.shiftLeft(8 * value.bytes().length - 1));
    }
    long whole = stored.abs().shiftRight(8 * fractionBytes).longValue();
    long part = stored.abs().longValue() & ((1L << (8 * fractionBytes)) - 1);
    String fraction =
        value.meta() == 0 ? "" : "." + digits(part, 2 * fractionBytes).substring(0, value.meta());
    if (value.type() == RowImages.TIME) {
      return (stored.signum() < 0 ? "-" : "")
          + clock(whole >> 12, whole >> 6 & 63, whole & 63)
          + fraction;
    }
    if (value.type() == RowImages.DATETIME) {
      long months = whole >> 22;
      return date(months / 13, months % 13, whole >> 17 & 31)
          + " "
          + clock(whole >> 12 & 31, whole >> 6 & 63, whole & 63)
          + fraction;
    }
    LocalDateTime utc = LocalDateTime.ofEpochSecond(whole, 0, ZoneOffset.UTC);
    return (stored.signum() == 0 ? "0000-00-00" : utc.toLocalDate())
        + "T"
        + clock(utc.getHour(), utc.getMinute(), utc.getSecond())
        + fraction
        + "Z";
  }

  private static String date(long year, long month, long day) {
    return digits(year, 4) + "-" + digits(month, 2) + "-" + digits(day, 2);
  }

  private static String clock(long hour, long minute, long second) {
    return digits(hour, 2) + ":" + digits(minute, 2) + ":" + digits(second, 2);
  }

  private static String digits(long number, int width) {
    String text = Long.toString(number);
    return "0".repeat(Math.max(0, width - text.length())) + text;
  }

  private static long littleEndian(byte[] bytes) {
    long value = 0;
    for (int i = 0; i < bytes.length; i++) {
      value |= (bytes[i] & 0xFFL) << (8 * i);
    }
    return value;
  }
}
