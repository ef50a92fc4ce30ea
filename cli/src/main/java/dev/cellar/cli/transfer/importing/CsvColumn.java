package dev.cellar.cli.transfer.importing;

import dev.cellar.cli.CellOutput;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One column: it sees all its values first, and then has one type for all of them. */
final class CsvColumn {
  private static final int QUOTED_CHARACTERS = 40;

  private final String heading;
  private final String name;
  private final String jsonName;
  private final @Nullable FieldType declared;
  private final boolean decimalComma;

  private long numbers;
  private long others;
  private long commaNumbers;
  private String firstOther = "";

  CsvColumn(String heading, String name, @Nullable FieldType declared, boolean decimalComma) {
    this.heading = heading;
    this.name = name;
    this.jsonName = CellOutput.quote(name);
    this.declared = declared;
    this.decimalComma = decimalComma;
  }

  /** Why the value cannot stand in this column, if it cannot. */
  Optional<String> problem(String value) {
    return declared == null || declared.toJson(value, decimalComma) != null
        ? Optional.empty()
        : Optional.of(mismatch(value));
  }

  void observe(long line, String value) {
    if (value.isEmpty()) {
      return;
    }
    if (FieldType.isExactNumber(value, decimalComma)) {
      numbers++;
      return;
    }
    if (others++ == 0) {
      firstOther = "line " + line + " has " + shortened(value);
    }
    if (value.indexOf(',') > 0 && FieldType.isExactNumber(value, true)) {
      commaNumbers++;
    }
  }

  /** Whether this is only what a separator at the end of each line leaves. */
  boolean isPadding() {
    return heading.isEmpty() && numbers + others == 0;
  }

  FieldType type() {
    if (declared != null) {
      return declared;
    }
    return numbers > 0 && others == 0 ? FieldType.NUMBER : FieldType.TEXT;
  }

  /** Adds {@code "name":value}, and says whether the value was of the column's type. */
  boolean appendField(StringBuilder body, String value) {
    String json = type().toJson(value, decimalComma);
    body.append(jsonName).append(':').append(json);
    return json != null;
  }

  String mismatch(String value) {
    return "%s is %s, which is not of type %s"
        .formatted(jsonName, shortened(value), type().name().toLowerCase(Locale.ROOT));
  }

  /** Explains a name or a type that the user may not expect. */
  Optional<String> remark() {
    if (heading.isEmpty() && !isPadding()) {
      return Optional.of("a column has no name in the header, and is stored as " + jsonName);
    }
    if (declared != null || others == 0) {
      return Optional.empty();
    }
    String text = jsonName + " is stored as text, because " + firstOther;
    if (commaNumbers == others) {
      return Optional.of(text + "; if that comma is a decimal mark, pass --decimal-comma");
    }
    return numbers >= others
        ? Optional.of(
            text + "; --type " + CellOutput.quote(name + "=number") + " insists on numbers")
        : Optional.empty();
  }

  static String shortened(String value) {
    return value.length() <= QUOTED_CHARACTERS
        ? CellOutput.quote(value)
        : CellOutput.quote(value.substring(0, QUOTED_CHARACTERS)) + "...";
  }
}
