package dev.cellar.dynamo;

import static dev.cellar.item.DynamoException.validation;

import dev.cellar.filter.Filter;
import dev.cellar.item.AttributeValue;
import dev.cellar.item.AttributeValue.SetValue;
import dev.cellar.item.DocumentPath;
import dev.cellar.item.ItemTest.Operator;
import dev.cellar.item.KeyAttribute;
import dev.cellar.item.KeySchema;
import dev.cellar.item.Operand;
import dev.cellar.item.Operand.Constant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What the {@code WHERE} of a statement says about key attributes. */
record WhereKeys(Filter where) {
  private static final Set<Operator> RANGES =
      Set.of(
          Operator.EQ,
          Operator.LT,
          Operator.LE,
          Operator.GT,
          Operator.GE,
          Operator.BETWEEN,
          Operator.BEGINS_WITH);

  /** The key of the one item that can match, or null if there may be more. */
  @Nullable Map<String, AttributeValue> key(KeySchema keys) {
    Map<String, AttributeValue> key = new LinkedHashMap<>();
    for (KeyAttribute attribute : keys.attributes()) {
      List<AttributeValue> values = values(attribute);
      if (values == null || values.size() != 1) {
        return null;
      }
      key.put(attribute.name(), values.getFirst());
    }
    return key;
  }

  /** The values, ascending, that an attribute must have one of. Null if it may have any. */
  @Nullable List<AttributeValue> values(KeyAttribute attribute) {
    List<AttributeValue> values = values(where, DocumentPath.of(attribute.name()));
    if (values == null) {
      return null;
    }
    if (values.stream().anyMatch(it -> it.type() != attribute.type())) {
      throw validation(
          "Key attribute's data type should match its data type in table's schema: Key "
              + attribute.name());
    }
    return values.isEmpty() ? values : SetValue.of(values).members();
  }

  /** A comparison that narrows a query by its sort key, if there is one. */
  KeyCondition.@Nullable Comparison range(KeySchema keys) {
    KeyAttribute sort = keys.sort();
    if (sort == null) {
      return null;
    }
    for (Filter part : where.conjuncts()) {
      if (part instanceof Filter.Item(var test) && RANGES.contains(test.operator())) {
        List<AttributeValue> values = constants(test.operands(), DocumentPath.of(sort.name()));
        if (values != null && values.stream().allMatch(it -> it.type() == sort.type())) {
          values.forEach(it -> keys.checkValue(sort, it));
          return new KeyCondition.Comparison(test.operator(), values);
        }
      }
    }
    return null;
  }

  private static @Nullable List<AttributeValue> values(Filter filter, DocumentPath path) {
    return switch (filter) {
      case Filter.Item(var test) when test.operator() == Operator.IN ->
          constants(test.operands(), path);
      case Filter.Item(var test) when test.operator() == Operator.EQ ->
          constants(
              test.operands().getFirst().equals(path)
                  ? test.operands()
                  : test.operands().reversed(),
              path);
      case Filter.And(var parts) ->
          parts.stream()
              .map(it -> values(it, path))
              .filter(Objects::nonNull)
              .min(Comparator.comparingInt(List::size))
              .orElse(null);
      case Filter.Or(var parts) -> union(parts, path);
      default -> null;
    };
  }

  private static @Nullable List<AttributeValue> union(List<Filter> parts, DocumentPath path) {
    List<AttributeValue> all = new ArrayList<>();
    for (Filter part : parts) {
      List<AttributeValue> some = values(part, path);
      if (some == null) {
        return null;
      }
      all.addAll(some);
    }
    return all;
  }

  /** The values that follow the path, if the operands are just that. */
  private static @Nullable List<AttributeValue> constants(
      List<Operand> operands, DocumentPath path) {
    List<Operand> rest = operands.subList(1, operands.size());
    return operands.getFirst().equals(path) && rest.stream().allMatch(Constant.class::isInstance)
        ? rest.stream().map(it -> ((Constant) it).value()).toList()
        : null;
  }
}
