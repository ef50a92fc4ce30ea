package dev.cellar.index;

import dev.cellar.cell.Bytes;
import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.DatastoreSettings;
import dev.cellar.cell.KeyRange;
import dev.cellar.cell.Wire;
import dev.cellar.migration.Format1;
import dev.cellar.routing.ShardReads;
import dev.cellar.shard.Consistency;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A request for one page of the cells that an index finds.
 *
 * @param where the conditions, as JSON
 * @param consistency only decides whether to wait for the index; hits are checked at the leaders
 */
public record Query(
    Bytes where, boolean descending, Consistency consistency, int limit, @Nullable Resume after) {
  /** Where in the index the next page begins, and a digest of the query that it belongs to. */
  public record Resume(Bytes query, CellKey boundary) {}

  /** It may be short, or empty, while {@code next} is not null. */
  public record Page(List<Cell> cells, @Nullable Resume next) {}

  public Page run(ShardReads reads, Index index) {
    Where conditions = Where.parse(index.definition(), where);
    Bytes digest =
        DatastoreSettings.hash(
            Format1.forDigest(
                Wire.encode(new Identity(index.id(), conditions.criteria(), descending))));
    List<KeyRange> ranges = descending ? conditions.ranges().reversed() : conditions.ranges();
    if (after != null) {
      if (!digest.equals(after.query)) {
        throw CellarException.badRequest(
            "after belongs to another query; keep the index, where and descending as they were");
      }
      CellKey boundary = after.boundary;
      ranges =
          ranges.stream()
              .map(range -> descending ? range.endingBefore(boundary) : range.startingAt(boundary))
              .toList();
    }
    if (consistency == Consistency.STRONG) {
      new Survey(reads.router(), index).awaitIndexed();
    }
    PageFiller.Filled page =
        new PageFiller(reads, index, conditions, descending, limit).fill(ranges);
    CellKey next = page.boundary();
    return new Page(page.cells(), next == null ? null : new Resume(digest, next));
  }

  private record Identity(long index, List<Criterion> criteria, boolean descending) {}
}
