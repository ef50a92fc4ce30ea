package dev.cellar.expression;

import static dev.cellar.item.DynamoException.invalid;
import static dev.cellar.item.DynamoException.validation;

import dev.cellar.filter.Filter;
import dev.cellar.item.AttributeType;
import dev.cellar.item.AttributeValue;
import dev.cellar.item.AttributeValue.SetValue;
import dev.cellar.item.DocumentPath;
import dev.cellar.item.ItemProjection;
import dev.cellar.item.ItemTest;
import dev.cellar.item.ItemTest.Operator;
import dev.cellar.item.ItemUpdate;
import dev.cellar.item.ItemUpdate.Action;
import dev.cellar.item.ItemUpdate.Verb;
import dev.cellar.item.Operand;
import dev.cellar.item.Operand.Constant;
import dev.cellar.item.WireForm;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.JsonText;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Reads the parameters that DynamoDB had before expressions, into the same trees. */
final class LegacyParameters {
  /** The most attributes that one parameter may name. */
  private static final int MAX_ATTRIBUTES = 4096;

  private static final String OPERATOR = "ComparisonOperator";
  private static final String LIST = "AttributeValueList";
  private static final List<String> OPERATORS =
      List.of(
          "IN",
          "NULL",
          "BETWEEN",
          "LT",
          "NOT_CONTAINS",
          "EQ",
          "GT",
          "NOT_NULL",
          "NE",
          "LE",
          "BEGINS_WITH",
          "GE",
          "CONTAINS");

  private LegacyParameters() {}

  /** {@code Expected}, {@code KeyConditions}, {@code QueryFilter} or {@code ScanFilter}. */
  static List<Filter> conditions(String parameter, JsonSlice json) {
    List<Filter> parts = new ArrayList<>();
    Shapes.members(parameter, json, MAX_ATTRIBUTES)
        .forEach((name, condition) ->
            parts.add(
                parameter.equals("Expected")
                    ? expectation(
                        name,
                        Shapes.fields(parameter, condition, OPERATOR, LIST, "Value", "Exists"))
                    : comparison(
                        parameter, name, Shapes.fields(parameter, condition, OPERATOR, LIST))));
    return parts;
  }

  static ItemProjection attributesToGet(JsonSlice json) {
    Set<String> names = new LinkedHashSet<>();
    for (JsonSlice name : Shapes.elements("AttributesToGet", json, MAX_ATTRIBUTES)) {
      if (!names.add(Shapes.string(name))) {
        throw invalid("Duplicate value in attribute name: " + JsonText.brief(name.string()));
      }
    }
    if (names.isEmpty()) {
      throw Shapes.violation("'[]'", "attributesToGet", "have length greater than or equal to 1");
    }
    return new ItemProjection(names.stream().map(LegacyParameters::path).toList());
  }

  static ItemUpdate attributeUpdates(JsonSlice json) {
    List<Action> actions = new ArrayList<>();
    Shapes.members("AttributeUpdates", json, MAX_ATTRIBUTES)
        .forEach((name, update) ->
            actions.add(
                action(name, Shapes.fields("AttributeUpdates", update, "Action", "Value"))));
    return new ItemUpdate(actions);
  }

  private static Action action(String name, Map<String, JsonSlice> update) {
    JsonSlice given = update.get("Action");
    String action =
        given == null
            ? "PUT"
            : Shapes.choice(
                place("AttributeUpdates", name, "action"), given, List.of("ADD", "PUT", "DELETE"));
    JsonSlice json = update.get("Value");
    if (json == null) {
      if (!action.equals("DELETE")) {
        throw invalid("Only DELETE action is allowed when no attribute value is specified");
      }
      return new Action(Verb.REMOVE, path(name), null);
    }
    Constant value = constant(json);
    if (action.equals("PUT")) {
      return new Action(Verb.SET, path(name), value);
    }
    boolean set = value.value() instanceof SetValue;
    if (action.equals("DELETE") && !set) {
      throw invalid("DELETE action with value is not supported for the type " + value.type());
    }
    if (!set && value.type() != AttributeType.N && value.type() != AttributeType.L) {
      throw invalid("ADD action is not supported for the type " + value.type());
    }
    return new Action(Verb.valueOf(action), path(name), value);
  }

  private static Filter expectation(String name, Map<String, JsonSlice> expected) {
    JsonSlice value = expected.get("Value");
    JsonSlice exists = expected.get("Exists");
    String about = " for Attribute: " + JsonText.brief(name);
    if (value != null && expected.containsKey(LIST)) {
      throw invalid("Value and AttributeValueList cannot be used together" + about);
    }
    if (expected.containsKey(OPERATOR)) {
      if (exists != null) {
        throw invalid("Exists and ComparisonOperator cannot be used together" + about);
      }
      String operator = operator("Expected", name, expected);
      if (value == null && !expected.containsKey(LIST) && !operator.endsWith("NULL")) {
        throw invalid(
            "Value or AttributeValueList must be used with ComparisonOperator: "
                + operator
                + about);
      }
      return test(name, operator, value == null ? values(expected) : List.of(constant(value)));
    }
    if (expected.containsKey(LIST)) {
      throw invalid("AttributeValueList can only be used with a ComparisonOperator" + about);
    }
    if (exists != null && !Shapes.truth(exists)) {
      if (value != null) {
        throw invalid("Value cannot be used when Exists is false" + about);
      }
      return test(name, "NULL", List.of());
    }
    if (value == null) {
      throw invalid("Value must be provided when Exists is " + exists + about);
    }
    return test(name, "EQ", List.of(constant(value)));
  }

  private static Filter comparison(
      String parameter, String name, Map<String, JsonSlice> condition) {
    return test(name, operator(parameter, name, condition), values(condition));
  }

  private static String operator(String parameter, String name, Map<String, JsonSlice> condition) {
    String place = place(parameter, name, "comparisonOperator");
    JsonSlice json = condition.get(OPERATOR);
    if (json == null) {
      throw Shapes.violation("null", place, "not be null");
    }
    return Shapes.choice(place, json, OPERATORS);
  }

  private static List<Constant> values(Map<String, JsonSlice> condition) {
    JsonSlice list = condition.get(LIST);
    return list == null
        ? List.of()
        : Shapes.elements(LIST, list, ConditionBinder.MAX_IN_OPERANDS).stream()
            .map(LegacyParameters::constant)
            .toList();
  }

  private static Filter test(String name, String operator, List<Constant> values) {
    checkValues(operator, values);
    List<Operand> operands = new ArrayList<>(values);
    operands.addFirst(path(name));
    return switch (operator) {
      case "NULL" -> new Filter.Item(new ItemTest(Operator.NOT_EXISTS, operands));
      case "NOT_NULL" -> new Filter.Item(new ItemTest(Operator.EXISTS, operands));
      case "NOT_CONTAINS" ->
          Filter.allOf(
              List.of(
                  test(name, "NOT_NULL", List.of()),
                  new Filter.Not(test(name, "CONTAINS", values))));
      default -> new Filter.Item(new ItemTest(Operator.valueOf(operator), operands));
    };
  }

  private static void checkValues(String operator, List<Constant> values) {
    int count =
        switch (operator) {
          case "NULL", "NOT_NULL" -> 0;
          case "BETWEEN" -> 2;
          case "IN" -> Math.max(1, values.size());
          default -> 1;
        };
    if (values.size() != count) {
      throw invalid("Invalid number of argument(s) for the " + operator + " ComparisonOperator");
    }
    for (Constant value : values) {
      AttributeType type = value.type();
      boolean allowed =
          switch (operator) {
            case "EQ", "NE" -> true;
            case "BEGINS_WITH" -> type == AttributeType.S || type == AttributeType.B;
            case "CONTAINS", "NOT_CONTAINS" ->
                type.ordered() || type == AttributeType.BOOL || type == AttributeType.NULL;
            default -> type.ordered();
          };
      if (!allowed) {
        throw invalid(
            "ComparisonOperator %s is not valid for %s AttributeValue type"
                .formatted(operator, type));
      }
      if (type != values.getFirst().type()) {
        throw invalid("AttributeValues inside AttributeValueList must be of same type");
      }
    }
    if (operator.equals("BETWEEN")
        && AttributeValue.compare(values.getFirst().value(), values.getLast().value()) > 0) {
      throw validation(
          "The BETWEEN condition was provided a range where the lower bound is greater than the upper bound");
    }
  }

  private static DocumentPath path(String name) {
    if (name.isEmpty()) {
      throw invalid("Empty attribute name");
    }
    return DocumentPath.of(name);
  }

  private static Constant constant(JsonSlice json) {
    return new Constant(WireForm.valueToStored(json));
  }

  private static String place(String parameter, String name, String member) {
    return "%s%s.%s.member.%s"
        .formatted(
            Character.toLowerCase(parameter.charAt(0)),
            parameter.substring(1),
            JsonText.brief(name),
            member);
  }
}
