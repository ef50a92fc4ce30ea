package dev.cellar.index;

import dev.cellar.filter.Filter;
import dev.cellar.json.FieldPath;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Chooses the index for a {@code find}. It knows the definitions only, and no statistics. */
public final class IndexPlanner {
  private static final Comparator<IndexPlan> BETTER =
      Comparator.comparing(IndexPlan::ordered)
          .thenComparingInt(plan -> plan.conditions.equalities())
          .thenComparingInt(plan -> plan.conditions.criteria().size())
          .thenComparing(IndexPlan::covered)
          .thenComparing(plan -> plan.index().name(), Comparator.reverseOrder());

  private IndexPlanner() {}

  /**
   * The best of the ready indexes that have every matching cell: one that gives the order, then the
   * one that uses most conditions. A null {@code select} asks for whole bodies.
   */
  public static Optional<IndexPlan> choose(
      List<IndexDescriptor> indexes,
      Bytes column,
      Filter where,
      @Nullable FieldPath orderBy,
      @Nullable List<FieldPath> select) {
    List<FieldPath> read =
        Stream.of(
                paths(where),
                Stream.ofNullable(orderBy),
                select == null ? Stream.<FieldPath>of() : select.stream())
            .flatMap(paths -> paths)
            .toList();
    List<IndexPlan> plans = new ArrayList<>();
    for (IndexDescriptor index : indexes) {
      IndexDefinition definition = index.definition();
      IndexConditions conditions = IndexConditions.of(definition, where);
      if (index.ready() && definition.column().equals(column) && conditions.usable()) {
        boolean ordered = orderBy == null || conditions.orderedBy(orderBy);
        boolean covered =
            select != null && read.stream().allMatch(Excerpt.of(definition.kept())::covers);
        plans.add(new IndexPlan(index, where, conditions, ordered, covered));
      }
    }
    return plans.stream().max(BETTER);
  }

  /**
   * The index that would serve best, if any would serve: the fields that are compared for equality,
   * then the order's, then one that is compared by range. No index has the cells that lack its
   * first field, so an order alone gets none.
   */
  public static Optional<IndexDefinition> wanted(
      Bytes column, Filter where, @Nullable FieldPath orderBy) {
    List<Filter.Field> conditions =
        where.conjuncts().stream()
            .flatMap(part -> part instanceof Filter.Field on ? Stream.of(on) : Stream.empty())
            .filter(on -> Criterion.of(on.test()) != null && indexable(on.path()))
            .sorted(Comparator.comparingInt(on -> IndexConditions.breadth(on.test())))
            .toList();
    List<FieldPath> fields = new ArrayList<>();
    conditions.stream()
        .filter(on -> IndexConditions.breadth(on.test()) <= 1)
        .limit(IndexDefinition.MAX_FIELDS - 1)
        .forEach(on -> fields.add(on.path()));
    if (orderBy != null
        && indexable(orderBy)
        && (!fields.isEmpty() || conditions.stream().anyMatch(on -> on.path().equals(orderBy)))) {
      fields.add(orderBy);
    }
    conditions.forEach(on -> fields.add(on.path()));
    List<String> names =
        fields.stream().distinct().limit(IndexDefinition.MAX_FIELDS).map(Excerpt::joined).toList();
    if (names.isEmpty()) {
      return Optional.empty();
    }
    IndexConditions hashed =
        IndexConditions.of(new IndexDefinition(column, names, false, null), where);
    boolean ranged =
        !hashed.usable()
            || (orderBy != null && fields.getFirst().equals(orderBy) && !hashed.orderedBy(orderBy));
    return Optional.of(new IndexDefinition(column, names, ranged, null));
  }

  /** Whether such an index would give the matching cells in that order. */
  public static boolean orders(IndexDefinition definition, Filter where, FieldPath orderBy) {
    return IndexConditions.of(definition, where).orderedBy(orderBy);
  }

  /** An index's field cannot tell a dot in a name from nesting. */
  private static boolean indexable(FieldPath path) {
    return path.names().stream().noneMatch(name -> name.contains("."));
  }

  static Stream<FieldPath> paths(Filter filter) {
    return switch (filter) {
      case Filter.And(var parts) -> parts.stream().flatMap(IndexPlanner::paths);
      case Filter.Or(var parts) -> parts.stream().flatMap(IndexPlanner::paths);
      case Filter.Not(var part) -> paths(part);
      case Filter.Field(var path, var _) -> Stream.of(path);
      case Filter.Item _ -> Stream.empty();
    };
  }
}
