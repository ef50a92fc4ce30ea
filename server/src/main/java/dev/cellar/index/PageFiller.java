package dev.cellar.index;

import static java.util.Objects.requireNonNull;

import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.KeyRange;
import dev.cellar.routing.Cells;
import dev.cellar.shard.Consistency;
import dev.cellar.shard.Scan;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Scans entries for one page of a query, and keeps those that their base cells bear out. */
final class PageFiller {
  /** A page comes back short once it has cost this many scans, or fetched this many bytes. */
  private static final int MAX_SCANS = 16;

  private static final long MAX_FETCHED_BYTES = 64 << 20;
  private static final int MAX_SPARE_ENTRIES = 1000;

  private final Cells cells;
  private final Index index;
  private final Where where;
  private final boolean descending;
  private final int limit;
  private final List<Cell> hits = new ArrayList<>();

  /** For each base cell fetched so far, the entry at which it is a hit, if any. */
  private final Map<CellKey, Optional<CellKey>> places = new HashMap<>();

  private final Map<CellKey, Cell> matches = new HashMap<>();
  private long hitBytes;
  private long fetchedBytes;

  PageFiller(Cells cells, Index index, Where where, boolean descending, int limit) {
    this.cells = cells;
    this.index = index;
    this.where = where;
    this.descending = descending;
    this.limit = limit;
  }

  List<Cell> hits() {
    return hits;
  }

  /** Returns what is left of the range in which the page ended, or null after the last range. */
  @Nullable KeyRange fill(List<KeyRange> ranges) {
    int scans = 0;
    int misses = 0;
    for (KeyRange range : ranges) {
      for (KeyRange rest = range.isEmpty() ? null : range; rest != null; ) {
        if (scans++ == MAX_SCANS) {
          return rest;
        }
        // One more than fits tells whether the page is the last.
        int room = limit - hits.size();
        int wanted = room + 1 + Math.min(MAX_SPARE_ENTRIES, 2 * misses);
        Scan.Page page =
            cells.scan(index.entries(), rest, descending, 0, wanted, Consistency.STRONG);
        int taken = take(page.cells());
        if (taken < page.cells().size()) {
          return taken == 0 ? rest : rest.past(page.cells().get(taken - 1).key(), descending);
        }
        misses += taken - (room - (limit - hits.size()));
        rest = page.rest();
      }
    }
    return null;
  }

  /** Returns how many of the entries were dealt with before the page was full. */
  private int take(List<Cell> entries) {
    List<CellKey> targets = entries.stream().map(entry -> Entry.target(index, entry)).toList();
    for (int i = 0; i < entries.size(); i++) {
      CellKey entry = entries.get(i).key();
      CellKey target = targets.get(i);
      if (!places.containsKey(target)) {
        if (fetchedBytes >= MAX_FETCHED_BYTES) {
          return i;
        }
        fetch(targets.subList(i, targets.size()));
      }
      if (requireNonNull(places.get(target)).filter(entry::equals).isPresent()) {
        Cell cell = requireNonNull(matches.get(target));
        hitBytes += cell.weight();
        if (hits.size() == limit || (hitBytes > Scan.PAGE_BYTES && !hits.isEmpty())) {
          return i;
        }
        hits.add(cell);
      }
    }
    return entries.size();
  }

  private void fetch(List<CellKey> targets) {
    new BaseCells(cells.router(), index.base())
        .fetchSome(targets.stream().filter(key -> !places.containsKey(key)).distinct().toList())
        .forEach((key, cell) -> {
          fetchedBytes += cell.map(Cell::weight).orElse(0);
          Optional<CellKey> place = cell.flatMap(it -> where.place(it, descending));
          places.put(key, place);
          place.ifPresent(_ -> matches.put(key, cell.orElseThrow()));
        });
  }
}
