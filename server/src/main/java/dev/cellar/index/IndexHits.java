package dev.cellar.index;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.Snapshot;
import dev.cellar.model.TokenRange;
import dev.cellar.routing.ShardRouter;
import dev.cellar.routing.Snapshots;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The cells that a plan finds, in pages that all show one moment and have each cell once.
 *
 * @param sorted whether they must come in the order of their values. If not, they come in that of
 *     their entries, which is nearly the same and costs less.
 */
public record IndexHits(ShardRouter router, IndexPlan plan, boolean sorted) {
  /**
   * Where the next page begins.
   *
   * @param snapshot it may be {@link Snapshot#LATEST}, to go on at a new moment
   * @param given see {@link SortedPage.Picked}
   */
  public record Mark(long index, Snapshot snapshot, CellKey boundary, @Nullable CellKey given) {}

  /** It may be short, or empty, while {@code next} is not null. */
  public record Page(List<CellVersion> cells, Snapshot snapshot, @Nullable Mark next)
      implements Snapshots.Page {
    @Override
    public boolean more() {
      return next != null;
    }
  }

  /** {@code consistency} only decides whether to wait for the index, which a covered read does. */
  public Page page(
      boolean descending, ReadConsistency consistency, int limit, @Nullable Mark after) {
    IndexDescriptor index = plan.index();
    if (after != null && after.index != index.id()) {
      throw ProblemException.badRequest("after belongs to another index");
    }
    Snapshot wanted = after == null ? Snapshot.LATEST : after.snapshot;
    // The first page has waited. But a new leader's indexer repeats changes, which entries show.
    boolean waits =
        plan.covered()
            || (consistency == ReadConsistency.STRONG && (after == null || !wanted.fixed()));
    return router
        .snapshots()
        .page(
            router.latest(index.base()),
            KeyRange.ALL,
            wanted,
            ReadConsistency.STRONG,
            snapshot -> read(snapshot, waits, after, descending, limit));
  }

  private Page read(
      Snapshot wanted, boolean waits, @Nullable Mark after, boolean descending, int limit) {
    IndexDescriptor index = plan.index();
    IndexProgressQuery.Moment moment =
        waits || !wanted.fixed()
            ? new IndexProgressQuery(router, index).await(TokenRange.ALL, wanted, waits)
            : new IndexProgressQuery.Moment(wanted, 0);
    Snapshot snapshot = moment.snapshot();
    List<KeyRange> all = plan.conditions.ranges(descending);
    SortedPage.Picked page = pick(snapshot, all, after, descending, limit);
    if (!wanted.fixed() && page.cells().stream().anyMatch(it -> it.expiredAt(moment.estimate()))) {
      // The next attempt begins by committing the clock.
      throw ProblemException.refused("a cell has expired since the shard's last commit");
    }
    CellKey boundary = page.boundary();
    if (boundary == null) {
      return new Page(page.cells(), snapshot, null);
    }
    KeyRange span =
        descending
            ? new KeyRange(all.getLast().from(), boundary)
            : new KeyRange(boundary, all.getLast().to());
    if (!span.isEmpty()) {
      router
          .snapshots()
          .hold(router.latest(index.entries()), span, snapshot, ReadConsistency.STRONG);
    }
    return new Page(page.cells(), snapshot, new Mark(index.id(), snapshot, boundary, page.given()));
  }

  private SortedPage.Picked pick(
      Snapshot snapshot, List<KeyRange> all, @Nullable Mark after, boolean descending, int limit) {
    EntrySearch search = plan.search(descending);
    SortedPage.Hits hits =
        (ranges, most) -> new PageFiller(router, search, snapshot, most).fill(ranges);
    if (sorted && plan.conditions.mayNeedSorting()) {
      SortedPage page = new SortedPage(plan.conditions, all, hits, descending, limit);
      return after == null
          ? page.pick(null, null)
          : page.pick(after.boundary, lastGiven(search, after.given, snapshot));
    }
    PageFiller.Filled page =
        hits.first(after == null ? all : ReadEntries.rest(all, after.boundary, descending), limit);
    return new SortedPage.Picked(page.cells(), page.boundary(), null);
  }

  /** A cursor names the cell, since its values can be far too long to hold. */
  private @Nullable CellVersion lastGiven(
      EntrySearch search, @Nullable CellKey key, Snapshot snapshot) {
    if (key == null) {
      return null;
    }
    return new BaseCells(router, plan.index().base())
        .fetchSome(List.of(key), snapshot).live().stream()
            .filter(cell -> search.place().apply(cell) != null)
            .findAny()
            .orElseThrow(() ->
                new ProblemException(
                    ErrorCode.PURGED,
                    "the last cell of the page before has been erased; start again"));
  }
}
