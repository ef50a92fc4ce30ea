package dev.cellar.query;

import dev.cellar.index.IndexHits;
import dev.cellar.model.KeyRange;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.Snapshot;
import dev.cellar.shard.cells.Scan;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads the cells that an index finds. They match the whole {@code where} already. */
final class IndexSweep implements CellSource {
  private final IndexHits hits;
  private final boolean descending;
  private final ReadConsistency consistency;
  private IndexHits.@Nullable Mark mark;
  private Snapshot snapshot;

  IndexSweep(IndexHits hits, QueryPlan plan, ReadConsistency consistency, Place from) {
    this.hits = hits;
    descending = plan.query().descending() && !plan.sorts();
    // Only an index that has caught up has all the cells of a moment.
    this.consistency = plan.needsAll() ? ReadConsistency.STRONG : consistency;
    mark = from.mark();
    snapshot = from.snapshot();
  }

  @Override
  public void advance(Reducer reducer) {
    IndexHits.Page page =
        hits.page(descending, consistency, Math.min(reducer.room(), Scan.ENOUGH_CELLS), mark);
    reducer.addAll(page.cells());
    mark = page.next();
    snapshot = page.snapshot();
  }

  @Override
  public @Nullable Place rest() {
    return mark == null ? null : new Place(snapshot, List.of(), mark, 0);
  }

  @Override
  public Place again() {
    IndexHits.Mark start =
        new IndexHits.Mark(hits.plan().index().id(), snapshot, KeyRange.ALL.from(), null);
    return new Place(snapshot, List.of(), start, 0);
  }

  @Override
  public Snapshot snapshot() {
    return snapshot;
  }
}
