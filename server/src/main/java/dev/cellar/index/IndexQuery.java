package dev.cellar.index;

import static java.util.Objects.requireNonNull;

import dev.cellar.error.ProblemException;
import dev.cellar.filter.Filter;
import dev.cellar.filter.FilterMatcher;
import dev.cellar.filter.FilterParser;
import dev.cellar.format1.Format1;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.JsonText;
import dev.cellar.json.SortKeys;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.Snapshot;
import dev.cellar.routing.ShardRouter;
import dev.cellar.rpc.WireCodec;
import dev.cellar.util.Bytes;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A request for one page of the cells that a named index finds.
 *
 * @param where the conditions, as JSON
 * @param consistency only decides whether to wait for the index; hits are checked at the leaders
 */
public record IndexQuery(
    Bytes where,
    boolean descending,
    ReadConsistency consistency,
    int limit,
    @Nullable Resume after) {
  /**
   * Where in the index the next page begins, and a digest of the query that it belongs to.
   *
   * @param snapshot null in a cursor of format 1
   * @param sorted false in a listing that began in format 1, which goes on in the order of entries
   */
  public record Resume(
      Bytes query,
      CellKey boundary,
      @Nullable Snapshot snapshot,
      boolean sorted,
      @Nullable CellKey given) {}

  /** It may be short, or empty, while {@code next} is not null. */
  public record Page(List<CellVersion> cells, @Nullable Resume next) {}

  private record Identity(long index, List<Criterion> criteria, boolean descending) {}

  public Page run(ShardRouter router, IndexDescriptor index) {
    IndexPlan plan = plan(index);
    IndexHits.Mark from = null;
    if (after != null) {
      if (!digest(plan).equals(after.query)) {
        throw ProblemException.badRequest(
            "after belongs to another query; keep the index, where and descending as they were");
      }
      Snapshot snapshot = Objects.requireNonNullElse(after.snapshot, Snapshot.LATEST);
      from = new IndexHits.Mark(index.id(), snapshot, after.boundary, after.given);
    }
    boolean sorted = after == null || after.sorted;
    IndexHits.Page page =
        new IndexHits(router, plan, sorted).page(descending, consistency, limit, from);
    IndexHits.Mark next = page.next();
    return new Page(
        after == null ? page.cells() : stillMatching(router, plan, page.cells()),
        next == null
            ? null
            : new Resume(digest(plan), next.boundary(), next.snapshot(), sorted, next.given()));
  }

  /** A query never gives a cell that has gone or ceased to match, even since its first page. */
  private static List<CellVersion> stillMatching(
      ShardRouter router, IndexPlan plan, List<CellVersion> cells) {
    FilterMatcher matcher = new FilterMatcher(plan.where);
    Set<CellKey> matching = new HashSet<>();
    new BaseCells(router, plan.index().base())
        .forEachLive(
            cells.stream().map(CellVersion::key).toList(),
            cell -> {
              if (matcher.matches(requireNonNull(cell.body()))) {
                matching.add(cell.key());
              }
            });
    return cells.stream().filter(cell -> matching.contains(cell.key())).toList();
  }

  private Bytes digest(IndexPlan plan) {
    List<Criterion> criteria = plan.conditions.criteria().stream().flatMap(List::stream).toList();
    Identity identity = new Identity(plan.index().id(), criteria, descending);
    return DatastoreSettings.hash(Format1.forDigest(WireCodec.encode(identity)));
  }

  /** Refuses conditions that the index cannot answer by itself, and says which fields it needs. */
  private IndexPlan plan(IndexDescriptor index) {
    IndexDefinition definition = index.definition();
    List<String> fields = definition.fields();
    if (definition.items() != null) {
      throw ProblemException.badRequest("a table's secondary index is queried by DynamoDB's API");
    }
    if (JsonSlice.of(where).kind() != SortKeys.Kind.OBJECT) {
      throw unanswerable(definition, "where must be an object");
    }
    Filter filter = FilterParser.parseForIndex(where, fields);
    IndexConditions conditions = IndexConditions.of(definition, filter);
    int used = conditions.criteria().size();
    for (Filter left : conditions.rest()) {
      String field =
          IndexPlanner.paths(left).findFirst().map(Excerpt::joined).orElse(fields.getFirst());
      if (!fields.contains(field)) {
        throw unanswerable(definition, "the index has no field '" + JsonText.brief(field) + "'");
      }
      if (fields.indexOf(field) <= used) {
        throw ProblemException.badRequest(
            "the condition on '%s' must be one value, list or range in an index's query; find takes any"
                .formatted(field));
      }
    }
    if (used == 0 || !conditions.rest().isEmpty()) {
      throw unanswerable(definition, "the query lacks '" + fields.get(used) + "'");
    }
    if (!conditions.usable()) {
      throw unanswerable(
          definition, "only an index with range partitioning takes a range on its first field");
    }
    return new IndexPlan(index, filter, conditions, true, false);
  }

  private static ProblemException unanswerable(IndexDefinition definition, String fault) {
    List<String> later = definition.fields().subList(1, definition.fields().size());
    return ProblemException.badRequest(
        "%s; this index needs %s for '%s'%s"
            .formatted(
                fault,
                definition.ranged() ? "a value or a range" : "one value",
                definition.fields().getFirst(),
                later.isEmpty()
                    ? ""
                    : ", then takes values or ranges for '%s', without skipping a field"
                        .formatted(String.join("', then '", later))));
  }
}
