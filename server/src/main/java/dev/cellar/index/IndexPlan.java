package dev.cellar.index;

import static java.util.Objects.requireNonNull;

import dev.cellar.filter.Filter;
import dev.cellar.filter.FilterMatcher;

/** How one index serves a {@code where}. {@link IndexPlanner} makes one. */
public final class IndexPlan {
  final Filter where;
  final IndexConditions conditions;
  private final IndexDescriptor index;
  private final boolean ordered;
  private final boolean covered;

  IndexPlan(
      IndexDescriptor index,
      Filter where,
      IndexConditions conditions,
      boolean ordered,
      boolean covered) {
    this.index = index;
    this.where = where;
    this.conditions = conditions;
    this.ordered = ordered;
    this.covered = covered;
  }

  public IndexDescriptor index() {
    return index;
  }

  /** Whether the hits come in the order that was asked for. They do if none was. */
  public boolean ordered() {
    return ordered;
  }

  /** Whether the entries have all that is wanted of the cells, which then need no fetching. */
  public boolean covered() {
    return covered;
  }

  /** For one page, on one thread. */
  EntrySearch search(boolean descending) {
    FieldSampler sampler = new FieldSampler(index.definition().fields());
    FilterMatcher rest =
        conditions.rest().isEmpty() ? null : new FilterMatcher(new Filter.And(conditions.rest()));
    return new EntrySearch(
        index,
        covered,
        descending,
        cell ->
            rest == null || rest.matches(requireNonNull(cell.body()))
                ? conditions.place(sampler.sample(cell), descending)
                : null);
  }
}
