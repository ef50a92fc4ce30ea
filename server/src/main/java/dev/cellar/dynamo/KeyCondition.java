package dev.cellar.dynamo;

import static dev.cellar.item.DynamoException.invalid;
import static dev.cellar.item.DynamoException.validation;

import dev.cellar.filter.Filter;
import dev.cellar.item.AttributeValue;
import dev.cellar.item.DocumentPath;
import dev.cellar.item.DynamoException;
import dev.cellar.item.ItemTest;
import dev.cellar.item.ItemTest.Operator;
import dev.cellar.item.KeyAttribute;
import dev.cellar.item.KeySchema;
import dev.cellar.item.Operand;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The items that a query asks for: one partition key, and perhaps some of its sort keys. */
record KeyCondition(AttributeValue partition, @Nullable Comparison sort) {
  /** An operator with the values to the right of its attribute. */
  record Comparison(Operator operator, List<AttributeValue> values) {}

  /** Encoded sort keys from one up to but excluding another, which is null for "no end". */
  record Bounds(Bytes from, @Nullable Bytes to) {}

  /** Refuses a condition that is not one of these on the keys of a table or an index. */
  static KeyCondition of(Filter condition, KeySchema keys) {
    Map<String, Comparison> comparisons = new HashMap<>();
    collect(condition, comparisons);
    if (comparisons.size() > 2) {
      throw validation("Conditions can be of length 1 or 2 only");
    }
    Comparison first = checked(comparisons, keys, keys.partition());
    if (first.operator != Operator.EQ || (comparisons.size() == 2 && keys.sort() == null)) {
      throw validation("Query key condition not supported");
    }
    KeyAttribute sort = comparisons.size() == 2 ? keys.sort() : null;
    return new KeyCondition(
        first.values.getFirst(), sort == null ? null : checked(comparisons, keys, sort));
  }

  /** {@code afterPrefix} gives the first encoding past all that begin with a value. */
  Bounds bounds(
      Function<AttributeValue, Bytes> encode,
      Function<AttributeValue, @Nullable Bytes> afterPrefix) {
    if (sort == null) {
      return new Bounds(Bytes.EMPTY, null);
    }
    Bytes first = encode.apply(sort.values.getFirst());
    return switch (sort.operator) {
      case EQ -> new Bounds(first, first.successor());
      case LT -> new Bounds(Bytes.EMPTY, first);
      case LE -> new Bounds(Bytes.EMPTY, first.successor());
      case GT -> new Bounds(first.successor(), null);
      case GE -> new Bounds(first, null);
      case BETWEEN -> new Bounds(first, encode.apply(sort.values.getLast()).successor());
      case BEGINS_WITH -> new Bounds(first, afterPrefix.apply(sort.values.getFirst()));
      default -> throw badOperator(sort.operator.text());
    };
  }

  private static Comparison checked(
      Map<String, Comparison> comparisons, KeySchema keys, KeyAttribute key) {
    Comparison comparison = comparisons.get(key.name());
    if (comparison == null) {
      throw validation("Query condition missed key schema element: " + key.name());
    }
    for (AttributeValue value : comparison.values) {
      if (value.type() != key.type()) {
        throw invalid("Condition parameter type does not match schema type");
      }
      keys.checkValue(key, value);
    }
    return comparison;
  }

  private static void collect(Filter condition, Map<String, Comparison> comparisons) {
    switch (condition) {
      case Filter.And(var parts) -> parts.forEach(part -> collect(part, comparisons));
      case Filter.Or _ -> throw badOperator("OR");
      case Filter.Not _ -> throw badOperator("NOT");
      case Filter.Item(var test) -> collect(test, comparisons);
      case Filter.Field _ -> throw new IllegalArgumentException("no expression has a field");
    }
  }

  private static void collect(ItemTest test, Map<String, Comparison> comparisons) {
    Operator mirrored = mirrored(test.operator());
    boolean flipped = mirrored != null && test.operands().getFirst() instanceof Operand.Constant;
    List<Operand> operands = flipped ? test.operands().reversed() : test.operands();
    List<AttributeValue> values = new ArrayList<>(2);
    for (Operand operand : operands.subList(1, operands.size())) {
      if (!(operand instanceof Operand.Constant constant)) {
        throw badCondition("Multiple attribute names used in one condition");
      }
      values.add(constant.value());
    }
    if (operands.getFirst() instanceof Operand.Computed) {
      throw validation("KeyConditionExpressions cannot contain nested operations");
    }
    if (!(operands.getFirst() instanceof DocumentPath path)) {
      throw badCondition("No key attribute specified");
    }
    if (path.nested()) {
      throw validation("KeyConditionExpressions cannot have conditions on nested attributes");
    }
    Operator operator = flipped && mirrored != null ? mirrored : test.operator();
    if (comparisons.put(path.attribute(), new Comparison(operator, values)) != null) {
      throw validation("KeyConditionExpressions must only contain one condition per key");
    }
  }

  /**
   * The same with its sides swapped, or null if it has no such form. It refuses other operators.
   */
  private static @Nullable Operator mirrored(Operator operator) {
    return switch (operator) {
      case EQ -> Operator.EQ;
      case LT -> Operator.GT;
      case LE -> Operator.GE;
      case GT -> Operator.LT;
      case GE -> Operator.LE;
      case BETWEEN, BEGINS_WITH -> null;
      default -> throw badOperator(operator.text());
    };
  }

  private static DynamoException badOperator(String text) {
    return validation("Invalid operator used in KeyConditionExpression: " + text);
  }

  private static DynamoException badCondition(String cause) {
    return validation("Invalid condition in KeyConditionExpression: " + cause);
  }
}
