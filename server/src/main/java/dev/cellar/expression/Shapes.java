package dev.cellar.expression;

import static dev.cellar.item.DynamoException.validation;

import dev.cellar.item.DynamoException;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.JsonText;
import dev.cellar.json.SortKeys.Kind;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Reads the JSON of parameters, and refuses what has another shape or too many parts. */
final class Shapes {
  private Shapes() {}

  static String string(JsonSlice json) {
    return expect(Kind.STRING, json).string();
  }

  static boolean truth(JsonSlice json) {
    return expect(Kind.BOOLEAN, json).isTrue();
  }

  /** The members of an object, without those that are null. */
  static Map<String, JsonSlice> members(String what, JsonSlice json, int most) {
    Map<String, JsonSlice> members = new LinkedHashMap<>();
    expect(Kind.OBJECT, json)
        .forEachMember((name, value) -> {
          if (value.kind() != Kind.NULL) {
            members.put(name, value);
            checkCount(what, members.size(), most);
          }
        });
    return members;
  }

  /** The members of an object that may have only these. */
  static Map<String, JsonSlice> fields(String what, JsonSlice json, String... known) {
    Map<String, JsonSlice> members = members(what, json, known.length + 1);
    for (String name : members.keySet()) {
      if (!List.of(known).contains(name)) {
        throw validation(JsonText.brief(name) + " is not supported in " + what);
      }
    }
    return members;
  }

  static List<JsonSlice> elements(String what, JsonSlice json, int most) {
    List<JsonSlice> elements = new ArrayList<>();
    expect(Kind.ARRAY, json)
        .forEachElement(element -> {
          elements.add(element);
          checkCount(what, elements.size(), most);
        });
    return elements;
  }

  /** The string, if it is one of the choices. {@code place} is where an error says that it is. */
  static String choice(String place, JsonSlice json, List<String> choices) {
    String text = string(json);
    if (!choices.contains(text)) {
      throw violation(
          "'" + JsonText.brief(text) + "'", place, "satisfy enum value set: " + choices);
    }
    return text;
  }

  static DynamoException violation(String value, String place, String constraint) {
    return validation(
        "1 validation error detected: Value %s at '%s' failed to satisfy constraint: Member must %s"
            .formatted(value, place, constraint));
  }

  private static void checkCount(String what, int count, int most) {
    if (count > most) {
      throw validation("%s may have at most %d members".formatted(what, most));
    }
  }

  private static JsonSlice expect(Kind kind, JsonSlice json) {
    if (json.kind() != kind) {
      throw DynamoException.serialization(
          "Expected %s but found %s"
              .formatted(kind.name().toLowerCase(Locale.ROOT), JsonText.brief(json.toString())));
    }
    return json;
  }
}
