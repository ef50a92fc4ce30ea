package dev.cellar.index;

import static java.util.Objects.requireNonNull;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.ReadConsistency;
import dev.cellar.routing.ShardReads;
import dev.cellar.shard.cells.Scan;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Scans entries for one page of a query. They only say which cells to fetch: a cell is on the page
 * if its body puts it within the keys that were scanned, even if the index has yet to move it
 * there.
 */
final class PageFiller {
  /** A page comes back short once it has cost this many scans, or fetched this many bytes. */
  private static final int MAX_SCANS = 16;

  private static final long MAX_FETCHED_BYTES = 64 << 20;
  private static final int MAX_SPARE_ENTRIES = 1000;

  /** {@code boundary} divides this page's keys from the next one's, and is null after the last. */
  record Filled(List<CellVersion> cells, @Nullable CellKey boundary) {}

  private final ShardReads reads;
  private final IndexDescriptor index;
  private final Where where;
  private final boolean descending;
  private final int limit;

  /** For each base cell fetched so far, the entry at which it is a hit, if any. */
  private final Map<CellKey, Optional<CellKey>> places = new HashMap<>();

  private final Map<CellKey, CellVersion> matches = new HashMap<>();
  private int hits;
  private long hitBytes;
  private long fetchedBytes;

  PageFiller(ShardReads reads, IndexDescriptor index, Where where, boolean descending, int limit) {
    this.reads = reads;
    this.index = index;
    this.where = where;
    this.descending = descending;
    this.limit = limit;
  }

  Filled fill(List<KeyRange> ranges) {
    KeyRange rest = scan(ranges);
    CellKey boundary = rest == null ? null : descending ? rest.to() : rest.from();
    List<KeyRange> scanned =
        ranges.stream()
            .map(range ->
                boundary == null
                    ? range
                    : descending ? range.startingAt(boundary) : range.endingBefore(boundary))
            .toList();
    NavigableMap<CellKey, CellVersion> found = new TreeMap<>();
    matches.forEach((key, cell) ->
        requireNonNull(places.get(key))
            .filter(place -> scanned.stream().anyMatch(range -> range.contains(place)))
            .ifPresent(place -> found.put(place, cell)));
    List<CellVersion> page = new ArrayList<>();
    long bytes = 0;
    for (var hit : (descending ? found.descendingMap() : found).entrySet()) {
      bytes += hit.getValue().weight();
      if (full(page.size(), bytes)) {
        return new Filled(page, descending ? hit.getKey().successor() : hit.getKey());
      }
      page.add(hit.getValue());
    }
    return new Filled(page, boundary);
  }

  /** {@code bytes} includes the cell that would come next. */
  private boolean full(int count, long bytes) {
    return count == limit || (bytes > Scan.PAGE_BYTES && count > 0);
  }

  /** Returns what is left of the range in which the page ended, or null after the last range. */
  private @Nullable KeyRange scan(List<KeyRange> ranges) {
    int scans = 0;
    int misses = 0;
    for (KeyRange range : ranges) {
      for (KeyRange rest = range.isEmpty() ? null : range; rest != null; ) {
        if (scans++ == MAX_SCANS) {
          return rest;
        }
        // One more than fits tells whether the page is the last.
        int room = limit - hits;
        int wanted = room + 1 + Math.min(MAX_SPARE_ENTRIES, 2 * misses);
        Scan.Page page =
            reads.scan(index.entries(), rest, descending, 0, wanted, ReadConsistency.STRONG);
        int taken = take(page.cells());
        if (taken < page.cells().size()) {
          return taken == 0 ? rest : rest.past(page.cells().get(taken - 1).key(), descending);
        }
        misses += taken - (room - (limit - hits));
        rest = page.rest();
      }
    }
    return null;
  }

  /** Returns how many of the entries were dealt with before the page was full. */
  private int take(List<CellVersion> entries) {
    List<CellKey> targets =
        entries.stream().map(entry -> EntryChange.target(index, entry)).toList();
    for (int i = 0; i < entries.size(); i++) {
      CellKey entry = entries.get(i).key();
      CellKey target = targets.get(i);
      while (!places.containsKey(target)) {
        if (fetchedBytes >= MAX_FETCHED_BYTES) {
          return i;
        }
        fetch(targets.subList(i, targets.size()));
      }
      if (requireNonNull(places.get(target)).filter(entry::equals).isPresent()) {
        hitBytes += requireNonNull(matches.get(target)).weight();
        if (full(hits, hitBytes)) {
          return i;
        }
        hits++;
      }
    }
    return entries.size();
  }

  private void fetch(List<CellKey> targets) {
    new BaseCells(reads.router(), index.base())
        .fetchSome(targets.stream().filter(key -> !places.containsKey(key)).distinct().toList())
        .forEach((key, cell) -> {
          fetchedBytes += cell.map(CellVersion::weight).orElse(0);
          Optional<CellKey> place = cell.flatMap(it -> where.place(it, descending));
          places.put(key, place);
          place.ifPresent(_ -> matches.put(key, cell.orElseThrow()));
        });
  }
}
