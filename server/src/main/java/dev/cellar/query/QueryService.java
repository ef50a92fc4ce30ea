package dev.cellar.query;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.cells.CellService;
import dev.cellar.error.ProblemException;
import dev.cellar.index.IndexDescriptor;
import dev.cellar.index.IndexHits;
import dev.cellar.json.SortKeys;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Partitioning;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.Snapshot;
import dev.cellar.routing.ShardRouter;
import dev.cellar.routing.Snapshots;
import dev.cellar.shard.ShardHost;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Answers finds and aggregates, from any node. */
public record QueryService(CellService cells) {
  /** After this long a request answers with a cursor, if it may. Clients wait about 2 s. */
  static final long ANSWER_MILLIS = 700;

  /**
   * How far one request got.
   *
   * @param complete whether the reducer has an answer. If not, it is all in {@code next}.
   */
  record Answer(Reducer reducer, boolean complete, @Nullable QueryCursor next, Snapshot snapshot)
      implements Snapshots.Page {
    @Override
    public boolean more() {
      return next != null;
    }
  }

  /** Serves the queries' messages on this node's replica. */
  public static void serve(ShardHost shard) {
    shard.serve(ReduceCells.class, (call, replica) -> call.run(replica, shard.walks()));
    shard.serve(ErasedCells.FindErased.class, ErasedCells.FindErased::run);
  }

  QueryPlan plan(DatastoreDescriptor datastore, QueryRequest request) {
    Selection.OneKey key = request.query().selection().shardKey();
    List<Bytes> tokens = new ArrayList<>();
    if (key != null) {
      tokens.add(cells.partitioner().of(datastore, key.key(), request.consistency()));
      if (key.delimiter() != null && datastore.settings().partitioning() == Partitioning.RANGE) {
        tokens.add(
            datastore.settings().token(SortKeys.join(key.key(), Bytes.utf8(key.delimiter()))));
      }
    }
    QueryPlan plan = QueryPlan.of(request.query(), datastore.settings(), tokens);
    List<IndexDescriptor> indexes =
        IndexDescriptor.allOf(cells.router().directory().catalog(), datastore);
    if (request.after() == null) {
      return request.takesIndex() ? plan.using(indexes) : plan;
    }
    IndexHits.Mark mark = request.after().place().mark();
    return mark == null ? plan : resumed(plan, datastore, mark.index(), indexes);
  }

  /** A query stays with the index of its first page, which this node may not know as ready yet. */
  private QueryPlan resumed(
      QueryPlan plan, DatastoreDescriptor datastore, long index, List<IndexDescriptor> known) {
    Function<List<IndexDescriptor>, QueryPlan> through =
        all -> plan.using(all.stream().filter(it -> it.id() == index).toList());
    QueryPlan resumed = through.apply(known);
    if (resumed.index() == null) {
      Catalog fresh = cells.router().directory().refresh(ShardRouter.deadline());
      resumed = through.apply(IndexDescriptor.allOf(fresh, datastore));
    }
    if (resumed.index() == null) {
      throw new ProblemException(
          ErrorCode.INDEX_NOT_FOUND,
          "the index that gave the earlier pages has been dropped or is being rebuilt; start again");
    }
    return resumed;
  }

  Answer answer(DatastoreDescriptor datastore, QueryRequest request, BooleanSupplier callerGone) {
    QueryPlan plan = plan(datastore, request);
    ReadConsistency consistency = request.consistency();
    CellSource.Place from =
        request.after() == null
            ? plan.start(Snapshot.asOf(request.asOf()))
            : request.after().place();
    if (datastore.settings().leaderless()) {
      return run(
          new RingSweep(cells, datastore, plan, consistency, from), plan, request, callerGone);
    }
    ShardRouter router = cells.router();
    if (plan.index() != null) {
      IndexHits hits =
          new IndexHits(router, plan.index(), plan.query().orderBy() != null && !plan.sorts());
      Supplier<Answer> read =
          () -> run(new IndexSweep(hits, plan, consistency, from), plan, request, callerGone);
      Answer answer = read.get();
      // The index holds only what is left of its hits, and the next sorted page reads them all.
      boolean whole =
          !plan.sorts() || !answer.more() || holdAll(plan.index().index(), answer.snapshot());
      return whole || request.after() != null ? answer : read.get();
    }
    return router
        .snapshots()
        .page(
            datastore,
            plan.span(),
            from.snapshot(),
            consistency,
            snapshot ->
                run(
                    new ShardSweep(router, datastore, plan, consistency, from.at(snapshot)),
                    plan,
                    request,
                    callerGone));
  }

  /** False if purging has passed the snapshot. The holds then serve a later one. */
  private boolean holdAll(IndexDescriptor index, Snapshot snapshot) {
    ShardRouter router = cells.router();
    boolean whole = true;
    for (DatastoreDescriptor held : List.of(index.base(), index.entries())) {
      whole &=
          router
              .snapshots()
              .hold(router.latest(held), KeyRange.ALL, snapshot, ReadConsistency.STRONG);
    }
    return whole;
  }

  /** The cells of a find's answer. It counts as long if it has lasted past {@code promptUntil}. */
  List<CellVersion> page(
      DatastoreDescriptor datastore, QueryRequest request, Answer answer, Deadline promptUntil) {
    List<CellVersion> found = answer.complete() ? answer.reducer().cells() : List.of();
    boolean carried = request.after() != null && request.after().partial() != null;
    return answer.reducer() instanceof TopCells.Top && (carried || promptUntil.passed())
        ? new ErasedCells(cells, datastore, request.consistency())
            .leftOutOf(found, answer.snapshot(), carried)
        : found;
  }

  /** A guess at how much of a datastore has been read, from 0 to just under 1. */
  double progress(DatastoreDescriptor datastore, CellSource.Place place) {
    long stored = cells.router().directory().usage().byDatastore().getOrDefault(datastore.id(), 0L);
    double byBytes = stored == 0 ? 0 : (double) place.bytes() / stored;
    double byPartitions = 0;
    if (!datastore.partitions().isEmpty() && !place.open().isEmpty()) {
      long left =
          place.open().stream()
              .mapToLong(it -> datastore.overlapping(it.rest().tokens()).size())
              .sum();
      byPartitions = 1 - (double) left / datastore.partitions().size();
    }
    return Math.clamp(Math.round(1000 * Math.max(byBytes, byPartitions)), 0, 999) / 1000.0;
  }

  static Answer run(
      CellSource source, QueryPlan plan, QueryRequest request, BooleanSupplier callerGone) {
    QueryCursor cursor = request.after();
    Ordering.Rank after = cursor == null ? null : cursor.after();
    Reducer reducer = plan.reducer(request.limit(), after);
    if (cursor != null && cursor.partial() != null) {
      reducer.merge(cursor.partial());
    }
    boolean held = plan.needsAll() && !request.progress();
    Deadline enough = Deadline.inMillis(ANSWER_MILLIS);
    CellSource.Place rest;
    do {
      if (callerGone.getAsBoolean()) {
        throw ProblemException.unavailable("the caller has gone");
      }
      source.advance(reducer);
      rest = source.rest();
    } while (rest != null
        && reducer.room() > 0
        && (held || !enough.passed() || !reducer.fitsCursor()));
    QueryCursor next = null;
    if (rest != null) {
      Reducer.Partial partial = plan.needsAll() ? reducer.partial() : null;
      next = new QueryCursor(plan.query().fingerprint(), rest, after, partial);
    } else if (reducer instanceof TopCells.Top top && top.next() != null) {
      next = new QueryCursor(plan.query().fingerprint(), source.again(), top.next(), null);
    }
    return new Answer(reducer, rest == null || !plan.needsAll(), next, source.snapshot());
  }
}
