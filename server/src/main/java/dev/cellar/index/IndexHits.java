package dev.cellar.index;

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

/** The cells that a plan finds, in pages that all show one moment and have each cell once. */
public record IndexHits(ShardRouter router, IndexPlan plan) {
  /**
   * Where the next page begins.
   *
   * @param snapshot it may be {@link Snapshot#LATEST}, to go on at a new moment
   */
  public record Mark(long index, Snapshot snapshot, CellKey boundary) {}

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
    return page(descending, consistency, limit, Snapshot.LATEST, after);
  }

  /** The same, where the first page is of a moment that an earlier page has shown. */
  public Page page(
      boolean descending,
      ReadConsistency consistency,
      int limit,
      Snapshot first,
      @Nullable Mark after) {
    IndexDescriptor index = plan.index();
    if (after != null && after.index != index.id()) {
      throw ProblemException.badRequest("after belongs to another index");
    }
    List<KeyRange> all =
        descending ? plan.conditions.ranges().reversed() : plan.conditions.ranges();
    List<KeyRange> ranges = after == null ? all : ReadEntries.rest(all, after.boundary, descending);
    Snapshot wanted = after == null ? first : after.snapshot;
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
            snapshot -> read(snapshot, waits, ranges, descending, limit));
  }

  private Page read(
      Snapshot wanted, boolean waits, List<KeyRange> ranges, boolean descending, int limit) {
    IndexDescriptor index = plan.index();
    IndexProgressQuery.Moment moment =
        waits || !wanted.fixed()
            ? new IndexProgressQuery(router, index).await(TokenRange.ALL, wanted, waits)
            : new IndexProgressQuery.Moment(wanted, 0);
    Snapshot snapshot = moment.snapshot();
    PageFiller.Filled page =
        new PageFiller(router, plan.search(descending), snapshot, limit).fill(ranges);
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
            ? new KeyRange(ranges.getLast().from(), boundary)
            : new KeyRange(boundary, ranges.getLast().to());
    if (!span.isEmpty()) {
      router
          .snapshots()
          .hold(router.latest(index.entries()), span, snapshot, ReadConsistency.STRONG);
    }
    return new Page(page.cells(), snapshot, new Mark(index.id(), snapshot, boundary));
  }
}
