package dev.cellar.cli.transfer.importing;

import dev.cellar.cli.CellOutput;
import dev.cellar.cli.transfer.importing.CsvLayout.CsvRow;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One column: it sees all its values first, and then has one type for all of them. */
final class CsvColumn {
  private static final int QUOTED_CHARACTERS = 40;

  private final String heading;
  private final String name;
  private final String jsonName;
  private final @Nullable FieldType declared;
  private final Notation notation;
  private final NumberReadings readings = new NumberReadings();

  private long numbers;
  private long others;
  private @Nullable Sighting firstOther;
  private @Nullable FieldType stored;

  CsvColumn(String heading, String name, @Nullable FieldType declared, Notation notation) {
    this.heading = heading;
    this.name = name;
    this.jsonName = CellOutput.quote(name);
    this.declared = declared;
    this.notation = notation;
  }

  String name() {
    return name;
  }

  /** Why the value cannot stand in this column, if it cannot. */
  Optional<String> problem(String value) {
    return declared == null || toJson(declared, value) != null
        ? Optional.empty()
        : Optional.of(mismatch(value));
  }

  void observe(long line, String value) {
    if (value.isEmpty() || value.equals(CsvRow.NULL)) {
      return;
    }
    boolean number = FieldType.isExactNumber(value, notation);
    if (number) {
      numbers++;
    } else if (others++ == 0) {
      firstOther = new Sighting(line, value);
    }
    if (notation != Notation.PLAIN) {
      return; // The user has chosen the reading.
    }
    if (number) {
      readings.plain(line, value);
    } else {
      readings.other(line, value);
    }
  }

  /** Whether this is only what a separator at the end of each line leaves. */
  boolean isPadding() {
    return heading.isEmpty() && numbers + others == 0;
  }

  /** Whether one value alone keeps the column from being numbers. */
  boolean hasOneStray() {
    return declared == null && others == 1 && numbers > 0;
  }

  Optional<Character> decimalMark() {
    return declared == FieldType.TEXT ? Optional.empty() : readings.decimalMark();
  }

  /** The column's readings, if it has several and the user has chosen none. */
  Optional<String> doubt(Set<Character> marks, boolean commaSeparated) {
    return declared != null
        ? Optional.empty()
        : readings.doubt(name, marks, commaSeparated).map(it -> "in " + jsonName + ", " + it);
  }

  /** Takes the type that the field has in the datastore, or says why it cannot. */
  Optional<String> agreeWith(FieldType type) {
    if (declared != null || type == type()) {
      return Optional.empty();
    }
    if (type == FieldType.TEXT || numbers + others == 0) {
      stored = type;
      return Optional.empty();
    }
    return Optional.of(
        ("%s is of type %s in the datastore and %s here%s, so a query would find only one kind;"
                + " pass %s, or %s and import the earlier files again with that and --overwrite")
            .formatted(
                jsonName,
                type.word(),
                type().word(),
                firstOther == null ? "" : ", where " + firstOther,
                typeOption(name, type),
                typeOption(name, type())));
  }

  FieldType type() {
    if (declared != null) {
      return declared;
    }
    if (stored != null) {
      return stored;
    }
    return numbers > 0 && others == 0 ? FieldType.NUMBER : FieldType.TEXT;
  }

  /** Adds {@code "name":value}, and says whether the value was of the column's type. */
  boolean appendField(StringBuilder body, String value) {
    String json = toJson(type(), value);
    body.append(jsonName).append(':').append(json);
    return json != null;
  }

  String mismatch(String value) {
    return "%s is %s, which is not of type %s".formatted(jsonName, shortened(value), type().word());
  }

  /** Explains a name or a type that the user may not expect. */
  Optional<String> remark() {
    if (heading.isEmpty() && !isPadding()) {
      return Optional.of("a column has no name in the header, and is stored as " + jsonName);
    }
    if (stored != null && numbers > 0) {
      return Optional.of(jsonName + " is stored as text, as it is in the datastore");
    }
    if (declared != null || firstOther == null) {
      return Optional.empty();
    }
    String text = jsonName + " is stored as text, because " + firstOther;
    String value = firstOther.value();
    return Stream.of(Notation.values())
        .filter(other -> notation != Notation.PLAIN && other.decimalMark == notation.decimalMark)
        .filter(other -> FieldType.isExactNumber(value, other))
        .findFirst()
        .map(other -> text + ", which is " + other.plain(value) + " with " + other.option)
        .or(() ->
            numbers >= others
                ? Optional.of(
                    text + "; " + typeOption(name, FieldType.NUMBER) + " insists on numbers")
                : Optional.empty());
  }

  private @Nullable String toJson(FieldType type, String value) {
    return value.equals(CsvRow.NULL) ? "null" : type.toJson(value, notation);
  }

  static String typeOption(String name, FieldType type) {
    String argument = name + "=" + type.word();
    return "--type " + (name.matches("[\\w.-]+") ? argument : CellOutput.quote(argument));
  }

  static String shortened(String value) {
    return value.length() <= QUOTED_CHARACTERS
        ? CellOutput.quote(value)
        : CellOutput.quote(value.substring(0, QUOTED_CHARACTERS)) + "...";
  }
}
