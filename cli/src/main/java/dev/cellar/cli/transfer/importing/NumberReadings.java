package dev.cellar.cli.transfer.importing;

import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The notations in which all of a column's values are numbers. */
final class NumberReadings {
  /** A number whose point could as well group thousands. */
  private static final Pattern POINT_GROUP = Pattern.compile("-?[1-9][0-9]{0,2}\\.[0-9]{3}");

  /** Telephone numbers are grouped like this too. */
  private static final Pattern SPACED_DIGITS = Pattern.compile("[0-9]++ [0-9 ]++");

  private final Set<Notation> notations = EnumSet.allOf(Notation.class);
  private boolean decimalPoints;
  private boolean wholeNumbers;
  private boolean trailingZero;
  private boolean otherSigns;
  private @Nullable Sighting pointGroup;
  private @Nullable Sighting firstOther;

  /** Hears of a value that is a number in JSON's own notation. */
  void plain(long line, String value) {
    if (value.indexOf('.') < 0) {
      wholeNumbers = true;
    } else if (decimalPoints || !POINT_GROUP.matcher(value).matches()) {
      decimalPoints = true;
    } else {
      pointGroup = pointGroup == null ? new Sighting(line, value) : pointGroup;
      trailingZero |= value.endsWith("0");
    }
  }

  /** Hears of any other value. */
  void other(long line, String value) {
    if (notations.isEmpty()) {
      return;
    }
    firstOther = firstOther == null ? new Sighting(line, value) : firstOther;
    String signed = FieldType.withPlainSign(value);
    otherSigns |= !signed.equals(value);
    notations.removeIf(notation -> !FieldType.isExactNumber(signed, notation));
    if (SPACED_DIGITS.matcher(value).matches() && !wholeNumbers && !decimalPoints) {
      notations.clear();
    }
  }

  /** The decimal mark, if this column leaves no doubt of it. */
  Optional<Character> decimalMark() {
    if (firstOther == null) {
      return decimalPoints ? Optional.of('.') : Optional.empty();
    }
    List<Character> marks = fitting().map(notation -> notation.decimalMark).distinct().toList();
    return marks.size() == 1 ? Optional.of(marks.getFirst()) : Optional.empty();
  }

  /**
   * The readings of a column that JSON's notation would misread, each with the option for it.
   *
   * @param marks the decimal marks that the file's columns show
   * @param commaSeparated whether commas separate fields, which they do where points are decimal
   */
  Optional<String> doubt(String name, Set<Character> marks, boolean commaSeparated) {
    String asNumber = CsvColumn.typeOption(name, FieldType.NUMBER);
    Sighting other = firstOther;
    if (other == null) {
      // 980 beside 1.250: decimals of a fixed width would be 980.000, and trimmed ones 1.25.
      boolean suspect =
          marks.contains(',')
              || (!marks.contains('.') && (!commaSeparated || (wholeNumbers && trailingZero)));
      return pointGroup == null || decimalPoints || !suspect
          ? Optional.empty()
          : Optional.of(
              "%s, which is %s with --thousands . or %s with %s"
                  .formatted(
                      pointGroup,
                      Notation.POINTS.plain(pointGroup.value()),
                      pointGroup.value(),
                      asNumber));
    }
    // One "(1)" among no plain numbers is more likely a label.
    if (otherSigns
        && !wholeNumbers
        && !decimalPoints
        && notations.contains(Notation.PLAIN)
        && other.value().matches("\\([0-9]+\\)|[0-9]+-")) {
      return Optional.empty();
    }
    Map<String, String> options = new LinkedHashMap<>();
    fitting()
        .forEach(notation ->
            options.putIfAbsent(
                String.valueOf(FieldType.NUMBER.toJson(other.value(), notation)),
                (notation.option + (otherSigns ? " " + asNumber : "")).strip()));
    return options.isEmpty()
        ? Optional.empty()
        : Optional.of(
            options.entrySet().stream()
                .map(reading -> reading.getKey() + " with " + reading.getValue())
                .collect(
                    Collectors.joining(
                        " or ",
                        other + ", which is ",
                        " or text with " + CsvColumn.typeOption(name, FieldType.TEXT))));
  }

  private Stream<Notation> fitting() {
    return notations.stream()
        .filter(notation ->
            notation.decimalMark == '.'
                || (!decimalPoints && (pointGroup == null || notation == Notation.POINTS)));
  }
}
