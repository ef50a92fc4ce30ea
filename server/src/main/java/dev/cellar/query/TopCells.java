package dev.cellar.query;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.json.JsonText;
import dev.cellar.model.CellVersion;
import dev.cellar.query.Ordering.Rank;
import dev.cellar.shard.cells.Scan;
import dev.cellar.util.Bytes;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The first page of cells in the order of a field, kept while all of them go by.
 *
 * @param after only cells after this one count
 * @param cutoff only cells before this one count, since a page of better ones has been seen
 */
@JsonTypeName("TopCells")
record TopCells(
    Projection select, Ordering ordering, int limit, @Nullable Rank after, @Nullable Rank cutoff)
    implements Reduction {

  /** A cell, and the value that it is sorted by. */
  record Ranked(Bytes value, CellVersion cell) {
    Rank rank() {
      return new Rank(value, cell.key());
    }

    long weight() {
      return (long) value.length() + cell.weight();
    }
  }

  @Override
  public Top start() {
    return new Top();
  }

  /** Invariant: it holds every cell so far that lies between {@code after} and its own cutoff. */
  final class Top implements Reducer {
    private final Function<CellVersion, Rank> ranker = ordering.ranker();
    private final Comparator<Rank> order = ordering.comparator();
    private final TreeMap<Rank, Ranked> kept = new TreeMap<>(order);
    private @Nullable Rank end = cutoff;

    private long bytes;

    @Override
    public boolean add(CellVersion cell) {
      Rank rank = ranker.apply(cell);
      if (counts(rank)) {
        keep(new Ranked(rank.value(), select.apply(cell)));
      }
      return true;
    }

    @Override
    public Reduction share(int lane, int lanes) {
      return new TopCells(select, ordering, limit, after, end);
    }

    @Override
    public Partial partial() {
      return new Partial(List.copyOf(kept.values()), end, List.of());
    }

    @Override
    public boolean fitsCursor() {
      return bytes <= JsonText.MAX_BODY_BYTES / 2;
    }

    @Override
    public void merge(Partial partial) {
      Rank other = partial.cutoff();
      if (other != null && counts(other)) {
        end = other;
        while (!kept.isEmpty() && !counts(kept.lastKey())) {
          bytes -= kept.pollLastEntry().getValue().weight();
        }
      }
      partial.cells().stream().filter(it -> counts(it.rank())).forEach(this::keep);
    }

    /** Once all cells have gone by, what the next page comes after, or null if none does. */
    @Nullable Rank next() {
      return end == null || kept.isEmpty() ? null : kept.lastKey();
    }

    private boolean counts(Rank rank) {
      return (end == null || order.compare(rank, end) < 0)
          && (after == null || order.compare(rank, after) > 0);
    }

    private void keep(Ranked cell) {
      kept.put(cell.rank(), cell);
      bytes += cell.weight();
      while (kept.size() > limit || (bytes > Scan.PAGE_BYTES && kept.size() > 1)) {
        Map.Entry<Rank, Ranked> worst = kept.pollLastEntry();
        bytes -= worst.getValue().weight();
        end = worst.getKey();
      }
    }
  }
}
