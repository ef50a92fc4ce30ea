package dev.cellar.cli.transfer.importing;

import dev.cellar.cli.CellOutput;
import dev.cellar.cli.transfer.JsonParts;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Turns the JSON of MongoDB and DynamoDB, which wraps values in their types, into plain values. A
 * wrapper that has no plain value, such as one of NaN, is an {@link IllegalArgumentException}.
 */
final class TypedJson {
  private static final Pattern MONGO_WRAPPER =
      Pattern.compile(
          "\\{\\s*+\"\\$(oid|date|number(Int|Long|Double|Decimal)|binary|uuid)\"\\s*+:");
  private static final Pattern DYNAMO_WRAPPER =
      Pattern.compile(":\\s*+\\{\\s*+\"([SNB]S?|BOOL|NULL|M|L)\"\\s*+:");

  /** Of one width, so that the text sorts as time does. */
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSS'Z'", Locale.ROOT)
          .withZone(ZoneOffset.UTC);

  private TypedJson() {}

  static boolean mayBeMongo(String record) {
    return record.indexOf('$') >= 0 && MONGO_WRAPPER.matcher(record).find();
  }

  static boolean mayBeDynamo(String record) {
    return DYNAMO_WRAPPER.matcher(record).find();
  }

  /** Extended JSON, canonical or relaxed. Types that JSON has nothing for stay wrapped. */
  static String fromMongo(String json) {
    if (!json.contains("\"$")) {
      return json;
    }
    if (json.startsWith("[")) {
      return array(json, TypedJson::fromMongo);
    }
    if (!json.startsWith("{")) {
      return json;
    }
    Map<String, String> members = JsonParts.members(json);
    if (members.size() == 1) {
      String type = members.keySet().iterator().next();
      String value = members.values().iterator().next();
      String plain =
          switch (type) {
            case "$oid", "$uuid", "$symbol" -> value;
            case "$numberInt", "$numberLong", "$numberDouble", "$numberDecimal" -> number(value);
            case "$date" -> time(fromMongo(value));
            case "$binary" -> JsonParts.members(value).getOrDefault("base64", json);
            case "$undefined" -> "null";
            default -> null;
          };
      if (plain != null) {
        return plain;
      }
    }
    members.replaceAll((_, value) -> fromMongo(value));
    return JsonParts.object(members);
  }

  /** An item of a scan, or one of an export to S3, which stands inside {@code Item}. */
  static String fromDynamo(String record) {
    Map<String, String> members = JsonParts.members(record);
    String item = members.size() == 1 ? members.get("Item") : null;
    return attributes(item == null ? record : item);
  }

  private static String attributes(String json) {
    if (!json.startsWith("{")) {
      throw notDynamo(json);
    }
    Map<String, String> members = JsonParts.members(json);
    members.replaceAll((_, value) -> attribute(value));
    return JsonParts.object(members);
  }

  private static String attribute(String json) {
    Map<String, String> wrapper = JsonParts.members(json);
    if (wrapper.size() != 1) {
      throw notDynamo(json);
    }
    String value = wrapper.values().iterator().next();
    return switch (wrapper.keySet().iterator().next()) {
      case "S", "B", "BOOL", "SS", "BS" -> value;
      case "N" -> number(value);
      case "NULL" -> "null";
      case "M" -> attributes(value);
      case "L" -> array(value, TypedJson::attribute);
      case "NS" -> array(value, TypedJson::number);
      default -> throw notDynamo(json);
    };
  }

  private static String array(String json, UnaryOperator<String> element) {
    if (!json.startsWith("[")) {
      throw new IllegalArgumentException(CsvColumn.shortened(json) + " is not an array");
    }
    return JsonParts.elements(json).stream()
        .map(element)
        .collect(Collectors.joining(",", "[", "]"));
  }

  private static String number(String json) {
    String text = JsonParts.text(json);
    String number = text.isBlank() ? null : FieldType.NUMBER.toJson(text, Notation.PLAIN);
    if (number == null) {
      throw new IllegalArgumentException("JSON has no number " + CsvColumn.shortened(text));
    }
    return number;
  }

  private static String time(String json) {
    try {
      Instant time =
          json.startsWith("\"")
              ? OffsetDateTime.parse(
                      JsonParts.text(json).replaceFirst("([-+]\\d\\d)(\\d\\d)$", "$1:$2"))
                  .toInstant()
              : Instant.ofEpochMilli(Long.parseLong(json));
      return CellOutput.quote(TIME.format(time));
    } catch (DateTimeException | NumberFormatException e) {
      throw new IllegalArgumentException(
          CsvColumn.shortened(JsonParts.text(json)) + " is not a time", e);
    }
  }

  private static IllegalArgumentException notDynamo(String json) {
    return new IllegalArgumentException(CsvColumn.shortened(json) + " is not a value of DynamoDB");
  }
}
