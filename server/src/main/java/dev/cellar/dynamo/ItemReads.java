package dev.cellar.dynamo;

import static java.util.Objects.requireNonNull;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.index.ItemHits;
import dev.cellar.item.AttributeValue;
import dev.cellar.item.ItemSize;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.routing.ShardReads;
import dev.cellar.routing.ShardRouter;
import dev.cellar.shard.cells.Scan;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads the pages of Query, Scan and PartiQL's SELECT, before any filter. */
record ItemReads(ShardRouter router) {
  private static final int PAGE_BYTES = 1 << 20;

  /** Among many deleted items, a page that has any item ends after this long. */
  private static final long PATIENCE_MILLIS = 5000;

  /** The first step asks an index for no more, since the items may be large. */
  private static final int FIRST_HITS = 128;

  /** Stored items. {@code lastKey} is null if the range has ended. */
  record Page(List<Bytes> items, @Nullable Map<String, AttributeValue> lastKey) {
    /** As DynamoDB counts them. */
    long bytes() {
      return items.stream().mapToLong(ItemSize::of).sum();
    }
  }

  /** A page ends with the item that fills it. Small pages are never measured exactly. */
  private static final class Filler {
    final List<Bytes> items = new ArrayList<>();
    long storedBytes;
    long exactBytes;
    int measured;

    boolean fills(Bytes item, int limit) {
      items.add(item);
      storedBytes += item.length();
      while (storedBytes > PAGE_BYTES / 2 && measured < items.size()) {
        exactBytes += ItemSize.of(items.get(measured++));
      }
      return items.size() == limit || exactBytes >= PAGE_BYTES;
    }

    /** A guess at how many more items will fill it. */
    int appetite(int first) {
      long room = PAGE_BYTES - (measured == 0 ? storedBytes : exactBytes);
      return items.isEmpty()
          ? first
          : Math.clamp(room * items.size() * 5 / 4 / storedBytes + 1, 1, Scan.ENOUGH_CELLS);
    }
  }

  /** An index gives what it projects of each item, unless {@code whole} ones are wanted. */
  Page page(ItemRange range, int limit, boolean whole) {
    try {
      return read(range, limit, whole);
    } catch (ProblemException e) {
      // A read is refused only when changes kept overtaking it, so the SDK should try again.
      throw e.code() == ErrorCode.REFUSED ? ProblemException.unavailable(e.problem().detail()) : e;
    }
  }

  private Page read(ItemRange range, int limit, boolean whole) {
    DynamoTable.Index index = range.index();
    Filler page = new Filler();
    Deadline patience = Deadline.inMillis(PATIENCE_MILLIS);
    for (KeyRange rest = range.keys(); rest != null && !rest.isEmpty(); ) {
      if (!page.items.isEmpty() && patience.passed()) {
        return new Page(page.items, range.keyOf(page.items.getLast()));
      }
      int wanted =
          Math.min(
              limit - page.items.size(),
              page.appetite(index == null ? Scan.ENOUGH_CELLS : FIRST_HITS));
      List<CellVersion> cells;
      if (index == null) {
        boolean bulk = range.partition() == null && !page.items.isEmpty();
        Scan.Page step =
            new ShardReads(router)
                .latest(
                    range.table().datastore(), rest, range.descending(), bulk, wanted, PAGE_BYTES);
        cells = step.cells();
        rest = step.rest();
      } else {
        ItemHits.Page step =
            new ItemHits(router, index.descriptor(), range.partition(), range.descending(), whole)
                .page(rest, wanted);
        cells = step.cells();
        rest = step.rest();
      }
      for (CellVersion cell : cells) {
        Bytes body = requireNonNull(cell.body());
        Bytes item = index == null || whole ? body : index.spec().project(body);
        if (page.fills(item, limit)) {
          return new Page(page.items, range.keyOf(item));
        }
      }
    }
    return new Page(page.items, null);
  }
}
