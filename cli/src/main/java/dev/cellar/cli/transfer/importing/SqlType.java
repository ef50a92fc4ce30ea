package dev.cellar.cli.transfer.importing;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.cellar.client.Json;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HexFormat;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** How the values of a kind of SQL column are read, and written as JSON. */
public enum SqlType {
  EXACT_NUMBER("CAST(%s AS CHAR)", "tinyint smallint mediumint int bigint decimal"),
  YEAR("CAST(%s AS CHAR)", "year"),
  BITS("CAST(CAST(%s AS UNSIGNED) AS CHAR)", "bit"),
  // Servers print a FLOAT with six digits and a DOUBLE(m,d) with d, but a product in full.
  FLOAT("%s * 1e0", "float"),
  DOUBLE("%s * 1e0", "double"),
  TEXT("%s", "char varchar tinytext text mediumtext longtext"),
  CHOICE("%s", "enum set"),
  ADDRESS("CAST(%s AS CHAR)", "uuid inet4 inet6"),
  // As text, these pass the driver by, which would shift them and has no form for zero dates.
  LOCAL_TIME("CAST(%s AS CHAR)", "date time"),
  DATETIME("CAST(%s AS CHAR)", "datetime"),
  TIMESTAMP("CAST(%s AS CHAR)", "timestamp"),
  JSON("%s", "json"),
  BINARY("%s", "binary varbinary tinyblob blob mediumblob longblob"),
  OPAQUE(
      "%s",
      "geometry point linestring polygon multipoint multilinestring multipolygon"
          + " geometrycollection geomcollection vector");

  private final String expression;
  private final String names;

  SqlType(String expression, String names) {
    this.expression = expression;
    this.names = names;
  }

  static Optional<SqlType> named(String name) {
    return Stream.of(values())
        .filter(type -> (" " + type.names + " ").contains(" " + name + " "))
        .findAny();
  }

  String select(String column) {
    return expression.formatted(column);
  }

  /** What {@link #select} gave: the bytes of a binary value, else the UTF-8 of its text. */
  byte @Nullable [] read(ResultSet row, int index) throws SQLException {
    if (this == JSON) { // The driver gives MySQL's as text only.
      String text = row.getString(index);
      return text == null ? null : text.getBytes(UTF_8);
    }
    if (this != FLOAT && this != DOUBLE) {
      return row.getBytes(index);
    }
    double value = row.getDouble(index);
    return row.wasNull()
        ? null
        : (this == FLOAT ? Float.toString((float) value) : Double.toString(value)).getBytes(UTF_8);
  }

  /** The value as part of a row key. */
  String keyText(byte[] value) throws CharacterCodingException {
    return this == BINARY || this == OPAQUE ? HexFormat.of().formatHex(value) : text(value);
  }

  /** Throws the client's {@link InvalidRequestException} for JSON that is not well-formed. */
  void write(byte[] value, JsonGenerator out) throws IOException {
    switch (this) {
      case EXACT_NUMBER, YEAR, BITS, FLOAT, DOUBLE -> out.writeNumber(text(value));
      case JSON -> out.writeRawValue(Json.parse(value).text());
      case BINARY, OPAQUE -> out.writeBinary(value);
      case DATETIME -> out.writeString(text(value).replace(' ', 'T')); // Keys keep the space.
      default -> out.writeString(text(value));
    }
  }

  /** Whether comparing with {@link #parameter} agrees with ORDER BY. */
  boolean seekable() {
    return Set.of(EXACT_NUMBER, TEXT, LOCAL_TIME, DATETIME, TIMESTAMP, BINARY).contains(this);
  }

  Object parameter(byte[] value) {
    return switch (this) {
      case BINARY -> value;
      case EXACT_NUMBER -> new BigDecimal(new String(value, UTF_8));
      default -> new String(value, UTF_8);
    };
  }

  private String text(byte[] value) throws CharacterCodingException {
    String text = UTF_8.newDecoder().decode(ByteBuffer.wrap(value)).toString();
    return switch (this) {
      case EXACT_NUMBER, YEAR -> new BigDecimal(text).toPlainString(); // Without ZEROFILL's zeros.
      case TIMESTAMP -> text.replace(' ', 'T') + "Z";
      default -> text;
    };
  }
}
