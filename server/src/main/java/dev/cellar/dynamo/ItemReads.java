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
record ItemReads(ShardRouter router, Deadline patience) {
  private static final int PAGE_BYTES = 1 << 20;

  /** Among many deleted items, a page ends after this long, even if it is empty. */
  private static final long PATIENCE_MILLIS = 5000;

  /** The first step asks an index for no more, since the items may be large. */
  private static final int FIRST_HITS = 128;

  /** Reads the next cells of what is left of a range. */
  interface Steps {
    Scan.Page read(KeyRange rest, int wanted, boolean pageBegun);
  }

  /** For one request. */
  ItemReads(ShardRouter router) {
    this(router, Deadline.inMillis(PATIENCE_MILLIS));
  }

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
      return fill(range, limit, whole, patience, steps(range, whole));
    } catch (ProblemException e) {
      // A read is refused only when changes kept overtaking it, so the SDK should try again.
      throw e.code() == ErrorCode.REFUSED ? ProblemException.unavailable(e.problem().detail()) : e;
    }
  }

  private Steps steps(ItemRange range, boolean whole) {
    DynamoTable.Index index = range.index();
    if (index == null) {
      return (rest, wanted, pageBegun) ->
          new ShardReads(router)
              .latest(
                  range.table().datastore(),
                  rest,
                  range.descending(),
                  range.partition() == null && pageBegun,
                  wanted,
                  PAGE_BYTES);
    }
    ItemHits hits =
        new ItemHits(router, index.descriptor(), range.partition(), range.descending(), whole);
    return (rest, wanted, _) -> {
      ItemHits.Page step = hits.page(rest, wanted);
      return new Scan.Page(step.cells(), step.rest());
    };
  }

  /** It takes at least one step, so that every page gets further. */
  static Page fill(ItemRange range, int limit, boolean whole, Deadline patience, Steps steps) {
    DynamoTable.Index index = range.index();
    Filler page = new Filler();
    for (KeyRange rest = range.keys(); rest != null && !rest.isEmpty(); ) {
      int wanted =
          Math.min(
              limit - page.items.size(),
              page.appetite(index == null ? Scan.ENOUGH_CELLS : FIRST_HITS));
      Scan.Page step = steps.read(rest, wanted, !page.items.isEmpty());
      for (CellVersion cell : step.cells()) {
        Bytes body = requireNonNull(cell.body());
        Bytes item = index == null || whole ? body : index.spec().project(body);
        if (page.fills(item, limit)) {
          return new Page(page.items, range.keyOf(item));
        }
      }
      rest = step.rest();
      if (rest != null && patience.passed()) {
        Map<String, AttributeValue> passed = range.keyBefore(rest);
        if (passed != null || !page.items.isEmpty()) {
          return new Page(page.items, passed != null ? passed : range.keyOf(page.items.getLast()));
        }
      }
    }
    return new Page(page.items, null);
  }
}
