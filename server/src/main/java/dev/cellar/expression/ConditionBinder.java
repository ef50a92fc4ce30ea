package dev.cellar.expression;

import static dev.cellar.item.DynamoException.validation;

import dev.cellar.expression.grammar.DynamoLexer;
import dev.cellar.expression.grammar.DynamoParser.ConjunctionContext;
import dev.cellar.expression.grammar.DynamoParser.PredicateContext;
import dev.cellar.expression.grammar.DynamoParser.SumContext;
import dev.cellar.expression.grammar.DynamoParser.TermContext;
import dev.cellar.filter.Filter;
import dev.cellar.item.AttributeType;
import dev.cellar.item.AttributeValue;
import dev.cellar.item.AttributeValue.ListValue;
import dev.cellar.item.AttributeValue.Str;
import dev.cellar.item.DocumentPath;
import dev.cellar.item.DynamoException;
import dev.cellar.item.ItemTest;
import dev.cellar.item.ItemTest.Operator;
import dev.cellar.item.Operand;
import dev.cellar.item.Operand.Computed.Formula;
import dev.cellar.item.Operand.Constant;
import dev.cellar.json.JsonText;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Turns the parse of a condition into a {@link Filter}, or refuses it in DynamoDB's words. */
record ConditionBinder(Binding binding) {
  static final int MAX_IN_OPERANDS = 100;

  Filter bind(TermContext term) {
    List<Filter> parts = new ArrayList<>();
    for (ConjunctionContext conjunction : term.parts) {
      List<Filter> all = new ArrayList<>();
      for (PredicateContext predicate : conjunction.parts) {
        all.add(predicate(predicate));
      }
      Filter part = Filter.allOf(all);
      parts.addAll(part instanceof Filter.Or(var inner) ? inner : List.of(part));
    }
    Filter filter = parts.size() == 1 ? parts.getFirst() : new Filter.Or(parts);
    Binding.checkLevels(levels(filter));
    return filter;
  }

  /** SDKs put each step of a chain in parentheses, but a chain of one connective is one level. */
  private static int levels(Filter filter) {
    List<Filter> parts =
        switch (filter) {
          case Filter.And(var all) -> all;
          case Filter.Or(var any) -> any;
          case Filter.Not(var part) -> List.of(part);
          case Filter.Item _, Filter.Field _ -> List.of();
        };
    int deepest = 0;
    for (Filter part : parts) {
      deepest = Math.max(deepest, 1 + levels(part));
    }
    return deepest;
  }

  private Filter predicate(PredicateContext predicate) {
    if (predicate.negated != null && !binding.partiql()) {
      throw binding.parse.unexpected(predicate.negated);
    }
    Filter plain =
        predicate.operator == null
            ? alone(predicate.operands.getFirst())
            : new Filter.Item(comparison(predicate));
    int negations = predicate.nots.size() + (predicate.negated == null ? 0 : 1);
    return negations % 2 == 0 ? plain : new Filter.Not(plain);
  }

  /** A condition in parentheses, or a function. */
  private Filter alone(SumContext sum) {
    if (sum.operator != null) {
      throw binding.parse.unexpected(sum.operator);
    }
    if (sum.left.group != null) {
      return bind(binding.inside(sum.left));
    }
    if (sum.left.function == null) {
      throw binding.parse.unexpectedAfter(sum);
    }
    String name = binding.function(sum.left);
    Operator operator = testNamed(name);
    if (operator == null) {
      throw misused(name);
    }
    List<Operand> operands = operands(sum.left.arguments);
    boolean unary = operator == Operator.EXISTS || operator == Operator.NOT_EXISTS;
    Binding.requireCount(name, operands, unary ? 1 : 2);
    return new Filter.Item(checked(operator, operands));
  }

  private ItemTest comparison(PredicateContext predicate) {
    List<Operand> operands = operands(predicate.operands);
    if (predicate.list != null) {
      if (!(binding.counted(binding.literal(predicate.list)).value()
          instanceof ListValue(var elements))) {
        throw binding.parse.unexpected(predicate.list.getStart());
      }
      elements.forEach(element -> operands.add(Constant.of(element)));
    }
    Operator operator =
        switch (predicate.operator.getType()) {
          case DynamoLexer.EQ -> Operator.EQ;
          case DynamoLexer.NE -> Operator.NE;
          case DynamoLexer.LT -> Operator.LT;
          case DynamoLexer.LE -> Operator.LE;
          case DynamoLexer.GT -> Operator.GT;
          case DynamoLexer.GE -> Operator.GE;
          case DynamoLexer.BETWEEN -> Operator.BETWEEN;
          case DynamoLexer.IN -> Operator.IN;
          case DynamoLexer.MISSING -> Operator.NOT_EXISTS;
          default -> Operator.TYPE;
        };
    if (operator == Operator.TYPE) {
      operands.add(Constant.of(new Str(AttributeType.NULL.name())));
    }
    return checked(operator, operands);
  }

  private List<Operand> operands(List<SumContext> sums) {
    List<Operand> operands = new ArrayList<>(sums.size());
    for (SumContext sum : sums) {
      operands.add(operand(binding.bare(sum)));
    }
    return operands;
  }

  private Operand operand(SumContext sum) {
    if (sum.operator != null) {
      throw binding.parse.unexpected(sum.operator);
    }
    if (sum.left.function == null) {
      return binding.simple(sum.left);
    }
    String name = binding.function(sum.left);
    if (!name.equals("size")) {
      throw misused(name);
    }
    List<Operand> arguments = operands(sum.left.arguments);
    Binding.requireCount(name, arguments, 1);
    Binding.requireType(
        name,
        arguments.getFirst(),
        type ->
            type != AttributeType.N && type != AttributeType.BOOL && type != AttributeType.NULL);
    return Binding.computed(Formula.SIZE, arguments);
  }

  private static ItemTest checked(Operator operator, List<Operand> operands) {
    String name = operator.text();
    Operand first = operands.getFirst();
    boolean pair = operands.size() == 2 && operator != Operator.IN;
    if (pair && first instanceof DocumentPath && first.equals(operands.getLast())) {
      throw validation(
          "The first operand must be distinct from the remaining operands for this operator or function; operator: %s, first operand: %s"
              .formatted(name, first));
    }
    switch (operator) {
      case EXISTS, NOT_EXISTS -> Binding.requirePath(name, first);
      case LT, LE, GT, GE ->
          operands.forEach(it -> Binding.requireType(name, it, AttributeType::ordered));
      case BETWEEN -> checkBounds(operands);
      case BEGINS_WITH ->
          operands.forEach(it ->
              Binding.requireType(
                  name, it, type -> type == AttributeType.S || type == AttributeType.B));
      case TYPE -> checkTypeName(operands.getLast());
      case IN -> {
        if (operands.size() - 1 > MAX_IN_OPERANDS) {
          throw validation(
              "The IN operator is provided with too many operands; number of operands: "
                  + (operands.size() - 1));
        }
      }
      case EQ, NE, CONTAINS -> {}
    }
    return new ItemTest(operator, operands);
  }

  private static void checkBounds(List<Operand> operands) {
    operands.forEach(it -> Binding.requireType("BETWEEN", it, AttributeType::ordered));
    if (operands.get(1) instanceof Constant low && operands.get(2) instanceof Constant high) {
      boolean mixed = low.type() != high.type();
      if (mixed || AttributeValue.compare(low.value(), high.value()) > 0) {
        throw validation(
            "The BETWEEN operator requires %s; lower bound operand: %s, upper bound operand: %s"
                .formatted(
                    mixed
                        ? "same data type for lower and upper bounds"
                        : "upper bound to be greater than or equal to lower bound",
                    quoted(low),
                    quoted(high)));
      }
    }
  }

  private static void checkTypeName(Operand operand) {
    Binding.requireType("attribute_type", operand, type -> type == AttributeType.S);
    if (!(operand instanceof Constant constant)) {
      throw validation(
          "Incorrect operand type for operator or function; operator or function: attribute_type, operand type: {NS,SS,L,BS,N,M,B,BOOL,NULL,S}");
    }
    String name = constant.value().scalarText();
    if (AttributeType.named(name) == null) {
      throw validation(
          "Invalid attribute type name found; type: %s, valid types: {B,NULL,SS,BOOL,L,BS,N,NS,S,M}"
              .formatted(JsonText.brief(name)));
    }
  }

  private static String quoted(Constant bound) {
    return "AttributeValue: {%s:%s}"
        .formatted(bound.type(), JsonText.brief(bound.value().scalarText()));
  }

  /** The test that a function of this name makes, if it makes one. */
  static @Nullable Operator testNamed(String function) {
    return switch (function) {
      case "attribute_exists" -> Operator.EXISTS;
      case "attribute_not_exists" -> Operator.NOT_EXISTS;
      case "attribute_type" -> Operator.TYPE;
      case "begins_with" -> Operator.BEGINS_WITH;
      case "contains" -> Operator.CONTAINS;
      default -> null;
    };
  }

  private static DynamoException misused(String function) {
    if (function.equals("if_not_exists") || function.equals("list_append")) {
      return validation(
          "The function is not allowed in a condition expression; function: " + function);
    }
    return function.equals("size") || testNamed(function) != null
        ? validation(
            "The function is not allowed to be used this way in an expression; function: "
                + function)
        : Binding.unknownFunction(function);
  }
}
