package dev.cellar.query;

import static java.util.Objects.requireNonNull;

import dev.cellar.error.ProblemException;
import dev.cellar.filter.Filter;
import dev.cellar.index.IndexDefinition;
import dev.cellar.index.IndexDescriptor;
import dev.cellar.index.IndexPlan;
import dev.cellar.index.IndexPlanner;
import dev.cellar.json.FieldPath;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Partitioning;
import dev.cellar.model.Snapshot;
import dev.cellar.model.TokenRange;
import dev.cellar.shard.cells.Scan;
import dev.cellar.shard.scan.ScanPlace;
import dev.cellar.shard.scan.WalkRequest;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * How a query is answered.
 *
 * @param ranges the keys that hold its cells, ascending
 * @param index null if the ranges are read
 */
record QueryPlan(
    CellQuery query, List<KeyRange> ranges, WalkRequest.Order order, @Nullable IndexPlan index) {
  /** {@code tokens} are those of the query's shard key, if it has one. */
  static QueryPlan of(CellQuery query, DatastoreSettings settings, List<Bytes> tokens) {
    boolean oneKey = query.selection().shardKey() != null;
    List<KeyRange> ranges =
        oneKey
            ? tokens.stream()
                .distinct()
                .sorted()
                .map(it -> KeyRange.of(new TokenRange(it, it.successor())))
                .toList()
            : List.of(KeyRange.ALL);
    if (query.aggregation() != null || query.orderBy() != null) {
      return new QueryPlan(query, ranges, WalkRequest.Order.ANY, null);
    }
    boolean keyOrder = oneKey || settings.partitioning() == Partitioning.RANGE;
    if (!query.descending()) {
      return new QueryPlan(
          query, ranges, keyOrder ? WalkRequest.Order.ASCENDING : WalkRequest.Order.ANY, null);
    }
    settings.requireLeader("descending without orderBy");
    if (!keyOrder) {
      throw ProblemException.badRequest(
          "descending needs orderBy, shardKey or a datastore with range partitioning");
    }
    return new QueryPlan(query, ranges, WalkRequest.Order.DESCENDING, null);
  }

  /** The same through the best of some indexes, if one fits. */
  QueryPlan using(List<IndexDescriptor> indexes) {
    Optional<IndexPlan> best =
        indexedColumn()
            .flatMap(column ->
                IndexPlanner.choose(
                    indexes, column, query.selection().where(), query.orderBy(), query.paths()));
    return new QueryPlan(query, ranges, order, best.orElse(null));
  }

  /** An index that would spare it a scan or a sort, if there could be one. */
  Optional<IndexDefinition> suggestion() {
    Filter where = query.selection().where();
    FieldPath orderBy = query.orderBy();
    return indexedColumn()
        .flatMap(column -> IndexPlanner.wanted(column, where, orderBy))
        .filter(wanted ->
            index == null
                || (sorts() && IndexPlanner.orders(wanted, where, requireNonNull(orderBy))));
  }

  /** Empty for a query that no index can serve. */
  private Optional<Bytes> indexedColumn() {
    return Optional.ofNullable(query.selection().column())
        .filter(_ -> query.selection().shardKey() == null && order != WalkRequest.Order.DESCENDING);
  }

  /** One range around all of them. */
  KeyRange span() {
    return new KeyRange(ranges.getFirst().from(), ranges.getLast().to());
  }

  CellSource.Place start(Snapshot snapshot) {
    List<ScanPlace> open = ranges.stream().map(ScanPlace::at).toList();
    return new CellSource.Place(
        snapshot, order == WalkRequest.Order.DESCENDING ? open.reversed() : open, null, 0);
  }

  /** Whether each page is picked from all the chosen cells. */
  boolean sorts() {
    return query.orderBy() != null && (index == null || !index.ordered());
  }

  /** Whether it has an answer only once it has seen all the chosen cells. */
  boolean needsAll() {
    return query.aggregation() != null || sorts();
  }

  Reducer reducer(int limit, Ordering.@Nullable Rank after) {
    if (query.aggregation() != null) {
      return query.aggregation().start();
    }
    if (sorts()) {
      FieldPath path = requireNonNull(query.orderBy());
      Ordering ordering = Ordering.of(path, query.descending(), query.selection().where());
      return new TopCells(query.select(), ordering, limit, after, null).start();
    }
    return new FirstCells(
            query.select(), limit, Scan.PAGE_BYTES, true, order != WalkRequest.Order.ANY)
        .start();
  }
}
