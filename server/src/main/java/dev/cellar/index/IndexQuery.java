package dev.cellar.index;

import dev.cellar.error.ProblemException;
import dev.cellar.format1.Format1;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.KeyRange;
import dev.cellar.model.ReadConsistency;
import dev.cellar.routing.ShardReads;
import dev.cellar.rpc.WireCodec;
import dev.cellar.util.Bytes;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A request for one page of the cells that an index finds.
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
  /** Where in the index the next page begins, and a digest of the query that it belongs to. */
  public record Resume(Bytes query, CellKey boundary) {}

  /** It may be short, or empty, while {@code next} is not null. */
  public record Page(List<CellVersion> cells, @Nullable Resume next) {}

  public Page run(ShardReads reads, IndexDescriptor index) {
    Where conditions = Where.parse(index.definition(), where);
    Bytes digest =
        DatastoreSettings.hash(
            Format1.forDigest(
                WireCodec.encode(new Identity(index.id(), conditions.criteria(), descending))));
    List<KeyRange> ranges = descending ? conditions.ranges().reversed() : conditions.ranges();
    if (after != null) {
      if (!digest.equals(after.query)) {
        throw ProblemException.badRequest(
            "after belongs to another query; keep the index, where and descending as they were");
      }
      CellKey boundary = after.boundary;
      ranges =
          ranges.stream()
              .map(range -> descending ? range.endingBefore(boundary) : range.startingAt(boundary))
              .toList();
    }
    if (consistency == ReadConsistency.STRONG) {
      new IndexProgressQuery(reads.router(), index).awaitIndexed();
    }
    PageFiller.Filled page =
        new PageFiller(reads, index, conditions, descending, limit).fill(ranges);
    CellKey next = page.boundary();
    return new Page(page.cells(), next == null ? null : new Resume(digest, next));
  }

  private record Identity(long index, List<Criterion> criteria, boolean descending) {}
}
