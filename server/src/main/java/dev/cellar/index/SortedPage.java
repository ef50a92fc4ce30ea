package dev.cellar.index;

import static java.util.Objects.requireNonNull;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.shard.cells.Scan;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Picks one page of hits in the order of their whole values. The entries have that order with two
 * exceptions: long values that agree up to their cut lie together in the order of a hash, and a
 * cell with too many combinations lies at the end of its token. So a page also reads the rest of
 * such values, and such cells, where it begins or ends among them.
 */
final class SortedPage {
  /** Gives the first hits of some ranges, in the order of their entries. */
  interface Hits {
    PageFiller.Filled first(List<KeyRange> ranges, int limit);
  }

  /**
   * @param boundary where the next page begins, or null after the last
   * @param given if the next page reads some of this page's hits again, the last of them
   */
  record Picked(List<CellVersion> cells, @Nullable CellKey boundary, @Nullable CellKey given) {}

  private record Hit(IndexConditions.Rank rank, CellVersion cell) {}

  private final IndexConditions conditions;
  private final Hits hits;
  private final boolean descending;
  private final int limit;
  private final FieldSampler sampler;
  private final List<KeyRange> all;
  private final Comparator<CellKey> order;

  /**
   * Invariant: it has every hit so far that comes after {@code given} and before {@code omitted}.
   */
  private final TreeMap<CellKey, Hit> kept;

  private KeyRange ahead = KeyRange.ALL;
  private IndexConditions.@Nullable Rank given;
  private IndexConditions.@Nullable Rank omitted;
  private long bytes;

  /** {@code all} is the ranges of the conditions, in the order of the scan. */
  SortedPage(
      IndexConditions conditions, List<KeyRange> all, Hits hits, boolean descending, int limit) {
    this.conditions = conditions;
    this.hits = hits;
    this.descending = descending;
    this.limit = limit;
    sampler = new FieldSampler(conditions.layout().definition().fields());
    this.all = all;
    order = descending ? Comparator.reverseOrder() : Comparator.naturalOrder();
    kept = new TreeMap<>(order);
  }

  /** Both are from the page before, and null for the first. Call it once. */
  Picked pick(@Nullable CellKey boundary, @Nullable CellVersion lastGiven) {
    if (boundary != null) {
      ahead = descending ? ahead.endingBefore(boundary) : ahead.startingAt(boundary);
      given = lastGiven == null ? null : conditions.rank(sampler.sample(lastGiven), descending);
      if (descending) {
        readWide(boundary);
      }
    }
    List<KeyRange> unread = within(ahead);
    if (given != null && given.ties() != null) {
      readAll(given.ties());
      unread = ReadEntries.rest(unread, far(given.ties()), descending);
    }
    PageFiller.Filled page = hits.first(unread, limit);
    keep(page);
    CellKey end = page.boundary() == null ? null : settle(page.boundary());
    if (omitted != null && (end == null || order.compare(start(omitted), end) < 0)) {
      return upTo(start(omitted), omitted.ties());
    }
    return end == null || ReadEntries.rest(all, end, descending).isEmpty()
        ? new Picked(kept.values().stream().map(Hit::cell).toList(), null, null)
        : upTo(end, null);
  }

  /** Reads what could still come before a hit that is kept, and returns how far that has got. */
  private CellKey settle(CellKey boundary) {
    CellKey end = boundary;
    boolean amongWide = boundary.row().equals(EntryLayout.WIDE);
    if (amongWide || !descending) {
      readWide(boundary);
    }
    if (amongWide) {
      end = far(KeyRange.row(boundary.token(), EntryLayout.WIDE));
    }
    List<KeyRange> ties =
        kept.values().stream().flatMap(hit -> Stream.ofNullable(hit.rank.ties())).toList();
    for (KeyRange range : ties) {
      if (range.contains(end) && !range.from().equals(end)) {
        readAll(descending ? range.endingBefore(end) : range.startingAt(end));
        return far(range);
      }
    }
    return end;
  }

  /** {@code split} is the ties that the page ends among, which begin at {@code end}. */
  private Picked upTo(CellKey end, @Nullable KeyRange split) {
    KeyRange settled = descending ? KeyRange.ALL.startingAt(end) : KeyRange.ALL.endingBefore(end);
    List<Hit> page =
        kept.values().stream()
            .filter(it -> settled.contains(it.rank.key()) || among(it, split))
            .toList();
    return new Picked(
        page.stream().map(Hit::cell).toList(),
        end,
        !page.isEmpty() && among(page.getLast(), split) ? page.getLast().cell.key() : null);
  }

  private static boolean among(Hit hit, @Nullable KeyRange ties) {
    return ties != null && ties.equals(hit.rank.ties());
  }

  private void readWide(CellKey near) {
    if (conditions.layout().definition().fields().size() > 1) {
      readAll(KeyRange.row(near.token(), EntryLayout.WIDE));
    }
  }

  private void readAll(KeyRange range) {
    for (List<KeyRange> rest = within(range); !rest.isEmpty(); ) {
      PageFiller.Filled page = hits.first(rest, Scan.ENOUGH_CELLS);
      keep(page);
      CellKey boundary = page.boundary();
      rest = boundary == null ? List.of() : ReadEntries.rest(rest, boundary, descending);
    }
  }

  private void keep(PageFiller.Filled page) {
    for (int i = 0; i < page.cells().size(); i++) {
      CellVersion cell = page.cells().get(i);
      CellKey place = page.places().get(i);
      IndexConditions.Rank rank =
          conditions.layout().whole(place)
              ? new IndexConditions.Rank(place, place, null)
              : conditions.rank(sampler.sample(cell), descending);
      if (ahead.contains(rank.key())
          && (given == null || order.compare(rank.values(), given.values()) > 0)
          && (omitted == null || order.compare(rank.values(), omitted.values()) < 0)
          && kept.putIfAbsent(rank.values(), new Hit(rank, cell)) == null) {
        bytes += cell.weight();
      }
      while (kept.size() > limit || (bytes > Scan.PAGE_BYTES && kept.size() > 1)) {
        Map.Entry<CellKey, Hit> last = kept.pollLastEntry();
        bytes -= last.getValue().cell.weight();
        omitted = last.getValue().rank;
      }
    }
  }

  private List<KeyRange> within(KeyRange range) {
    return all.stream().map(range::intersect).filter(it -> !it.isEmpty()).toList();
  }

  /** The boundary from which a page finds this hit and all that follow it. */
  private CellKey start(IndexConditions.Rank rank) {
    KeyRange ties = rank.ties();
    return ReadEntries.start(
        ties == null ? new KeyRange(rank.key(), rank.key().successor()) : ties, descending);
  }

  private CellKey far(KeyRange range) {
    return descending ? range.from() : requireNonNull(range.to());
  }
}
